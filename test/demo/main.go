// Command demo shows the operator at work on a real local control plane.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

func main() {
	keep := flag.Bool("keep", false, "keep the control plane and the operator running until Ctrl-C")
	flag.Parse()
	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(keep bool) (err error) {
	// Catching Ctrl-C from the start means that it always cleans up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	say("Building the operator, and starting etcd and kube-apiserver")
	plane, err := controlplane.Start(controlplane.Options{})
	if err != nil {
		return err
	}
	defer func() {
		say("Cleaning up")
		err = errors.Join(err, plane.Stop())
	}()
	say("Starting the operator")
	operator, err := plane.StartProcess(plane.Command(plane.Binary, "operator"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, operator.Stop()) }()

	if err := tour(ctx, plane); err != nil {
		return fmt.Errorf("%w\nThe operator's log:\n%s", err, operator.Log())
	}
	if keep {
		say("It keeps running until Ctrl-C. In another terminal:")
		fmt.Printf("export KUBECONFIG=%s\nexport PATH=%s:%s:$PATH\nkubectl get tb -A\n", plane.Kubeconfig, plane.Folder, filepath.Dir(plane.KubectlPath))
		<-ctx.Done()
	}
	return nil
}

func say(text string) { fmt.Printf("\n==> %s\n", text) }

// script is the tour: a heading, or the arguments of kubectl. Waits are not shown.
var script = []string{
	"# Two workloads that say nothing of what their code does",
	"apply -f examples/payment/app.yaml",
	"annotate -n payments deployments --all timeoutbudget.dev/in-code-",
	"# A payment chain over them: 20s > 15s > 10s > 5s",
	"apply -f examples/payment/budget.yaml",
	"wait -n payments tb/instant-payment --for=jsonpath={.status.verdict}=Unverified",
	"# The variables that were injected",
	"set env -n payments deployment/payments --list",
	"# Unverified: the plan has no error, but nothing says that the code reads those variables",
	"get -n payments tb",
	"describe -n payments tb instant-payment",
	"# Pass: the owners state that it does, which restarts nothing",
	"annotate -n payments deployments --all timeoutbudget.dev/in-code=variables",
	"wait -n payments tb/instant-payment --for=condition=Compliant",
	"get -n payments tb",
	"# Fail: the database gets 12s, and the gateway retries",
	"apply -f examples/broken",
	"wait -n payments tb/instant-payment --for=condition=Stalled",
	"get -n payments tb",
	"describe -n payments tb instant-payment",
	"# The workload keeps the last good values",
	"set env -n payments deployment/payments --list",
}

func tour(ctx context.Context, plane *controlplane.Plane) error {
	for _, line := range script {
		if heading, isHeading := strings.CutPrefix(line, "# "); isHeading {
			say(heading)
			continue
		}
		command := plane.Command(plane.KubectlPath, strings.Fields(line)...)
		command.Dir = controlplane.Root()
		output, err := controlplane.Output(command)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !strings.HasPrefix(line, "wait") {
			fmt.Printf("\n$ kubectl %s\n%s", line, output)
		}
	}
	return nil
}
