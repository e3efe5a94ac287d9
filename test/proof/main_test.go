//go:build proof

// Package proof sets what timeoutbudget predicts beside what real servers do.
// docs/proof.md describes the scenarios.
package proof

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// What all scenarios share. Each has a namespace and a database of its own.
var (
	plane           *controlplane.Plane
	postgres        *controlplane.Postgres
	referenceBinary string
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	stop := func(server interface{ Stop() error }) { err = errors.Join(err, server.Stop()) }
	if plane, err = controlplane.Start(controlplane.Options{}); err != nil {
		return err
	}
	defer stop(plane)
	referenceBinary = filepath.Join(plane.Folder, "reference")
	if _, err := controlplane.Output(exec.Command("go", "build", "-C", referenceFolder, "-o", referenceBinary, ".")); err != nil {
		return err
	}
	if postgres, err = plane.StartPostgres(); err != nil {
		return err
	}
	defer stop(postgres)
	manager, err := plane.StartControllerManager()
	if err != nil {
		return err
	}
	defer stop(manager)
	operator, err := plane.StartOperator()
	if err != nil {
		return err
	}
	defer stop(operator)

	m.Run()
	return results.print(os.Stdout)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	must(t, controlplane.Eventually(func() error {
		if !holds() {
			return fmt.Errorf("waited %s for %s", controlplane.Patience, what)
		}
		return nil
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect is for what a scenario itself requires, whatever the product predicts.
func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}
