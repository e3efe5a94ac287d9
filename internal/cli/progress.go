package cli

import (
	"fmt"
	"io"
	"time"
)

// showProgress keeps one line on a terminal up to date, once a step has lasted long enough to wonder.
func showProgress(out io.Writer, text func() string) (stop func()) {
	if !isTerminal(out) {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		erase := ""
		for delay := time.Second; ; delay = 200 * time.Millisecond {
			select {
			case <-stopping:
				fmt.Fprint(out, erase)
				return
			case <-time.After(delay):
				fmt.Fprint(out, clearLine, text())
				erase = clearLine
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
