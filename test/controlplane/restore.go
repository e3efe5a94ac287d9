package controlplane

import (
	"errors"
	"os"
	"path/filepath"
)

// BackUpEtcd copies etcd's files, while it is stopped for a moment.
func (p *Plane) BackUpEtcd() (backup string, err error) {
	backup = filepath.Join(p.Folder, "etcd-backup")
	return backup, p.withEtcdStopped(func(data string) (string, error) {
		return data, os.CopyFS(backup, os.DirFS(data))
	})
}

// RestoreEtcd starts etcd from a backup, so that its revision goes back, and restarts the API server.
// It calls whileDown when both are stopped.
func (p *Plane) RestoreEtcd(backup string, whileDown func()) error {
	return p.withEtcdStopped(func(string) (string, error) {
		whileDown()
		return backup, nil
	})
}

// withEtcdStopped calls change with etcd's folder, and starts etcd in the one that it returns.
func (p *Plane) withEtcdStopped(change func(data string) (string, error)) error {
	server, etcd := p.environment.ControlPlane.APIServer, p.environment.ControlPlane.Etcd
	if err := errors.Join(server.Stop(), etcd.Stop()); err != nil {
		return err
	}
	var err error
	if etcd.DataDir, err = change(etcd.DataDir); err != nil {
		return err
	}
	if err := etcd.Start(); err != nil {
		return err
	}
	return server.Start()
}
