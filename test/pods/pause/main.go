//go:build pods

// Command pause holds a pod's namespaces open, in place of the image that a node would pull.
package main

import (
	"context"
	"os/signal"
	"syscall"
)

func main() {
	stopped, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	<-stopped.Done()
}
