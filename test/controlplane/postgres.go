package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Postgres listens only on a socket in its own folder.
type Postgres struct {
	Folder  string
	Process *Process
}

// nobody runs the server in place of root, as whom PostgreSQL refuses to start.
const nobody = 65534

// StartPostgres starts an empty server, and returns once it takes connections.
func (p *Plane) StartPostgres() (_ *Postgres, err error) {
	s := &Postgres{}
	if s.Folder, err = os.MkdirTemp("", "timeoutbudget-pg-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Stop())
		}
	}()
	if os.Geteuid() == 0 {
		if err := os.Chown(s.Folder, nobody, nobody); err != nil {
			return nil, err
		}
	}
	data := filepath.Join(s.Folder, "data")
	initdb, err := s.command("initdb", "--pgdata", data, "--username=proof", "--auth=trust", "--no-locale", "--no-sync")
	if err != nil {
		return nil, err
	}
	if _, err := Output(initdb); errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("PostgreSQL cannot run as root, and other users cannot reach %s: run as another user, or put a system-wide PostgreSQL on PATH", initdb.Path)
	} else if err != nil {
		return nil, err
	}
	server, err := s.command("postgres", "-D", data, "-k", s.Folder, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "max_connections=200", "-c", "log_line_prefix=%d ")
	if err != nil {
		return nil, err
	}
	if s.Process, err = p.StartProcess(server); err != nil {
		return nil, err
	}
	return s, s.Process.AwaitReady(func() bool { return strings.Contains(s.Process.Log(), "ready to accept connections") })
}

func (s *Postgres) command(program string, args ...string) (*exec.Cmd, error) {
	path, err := Tool(program)
	command := exec.Command(path, args...)
	command.Dir = s.Folder
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command, err
}

// Stop ends the server and removes its files.
func (s *Postgres) Stop() error {
	if s.Process != nil {
		s.Process.Signal(syscall.SIGINT) // SIGTERM would wait for every session.
		<-s.Process.Exited
	}
	return os.RemoveAll(s.Folder)
}

// Address returns the connection string of a database.
func (s *Postgres) Address(database string) string {
	return fmt.Sprintf("host=%s port=5432 user=proof dbname=%s", s.Folder, database)
}
