// Package controlplane runs a real etcd and kube-apiserver on loopback, for the
// tests, the demo and the benchmarks. There is no kubelet, so pods stay Pending
// unless a test brings a node of its own.
package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

// Plane is a running control plane, with RBAC on and the CRD installed.
type Plane struct {
	// Folder holds its files, and is removed by Stop.
	Folder string
	// Binary is the program, built from this checkout.
	Binary string
	// Kubeconfig, Config and Client have all rights.
	Kubeconfig  string
	Config      *rest.Config
	Client      client.WithWatch
	KubectlPath string

	environment *envtest.Environment
	// chartOperator installs the chart when it is first called.
	chartOperator func() (*Operator, error)
}

// Options says how to start a Plane.
type Options struct {
	// Audit logs every write, for Writes.
	Audit bool
	// WithoutCRD leaves the CRD to the test.
	WithoutCRD bool
	// ForPods serves at ServiceIP, where a pod looks for its API server, and gives
	// pods their ServiceAccounts' tokens. The caller must own that address.
	ForPods bool
}

// ServiceIP is the address of the Service "kubernetes", the first of its range.
const ServiceIP = "10.0.0.1"

// Start builds the program and starts a control plane.
func Start(options Options) (_ *Plane, err error) {
	log.SetLogger(logr.Discard())
	p := &Plane{environment: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}}
	p.chartOperator = sync.OnceValues(p.installChart)
	if p.Folder, err = os.MkdirTemp("", "timeoutbudget-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Stop())
		}
	}()
	if p.Binary, err = Build(p.Folder); err != nil {
		return nil, err
	}
	if err := p.configure(options); err != nil {
		return nil, err
	}
	if p.Config, err = p.environment.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the control plane: %w", err)
	}
	p.Kubeconfig = filepath.Join(p.Folder, "kubeconfig")
	if err := errors.Join(os.WriteFile(p.Kubeconfig, p.environment.KubeConfig, 0o600), v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return nil, err
	}
	if p.Client, err = client.NewWithWatch(p.Config, client.Options{}); err != nil || options.WithoutCRD {
		return p, err
	}
	if _, err := p.Kubectl("", "apply", "-k", Root("config", "crd")); err != nil {
		return nil, err
	}
	if _, err := p.Kubectl("", "wait", "--for=condition=Established", "crd/timeoutbudgets.timeoutbudget.dev"); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plane) configure(options Options) error {
	server, etcd := p.environment.ControlPlane.GetAPIServer(), &envtest.Etcd{DataDir: filepath.Join(p.Folder, "etcd")}
	var serverErr, etcdErr, kubectlErr error
	server.Path, serverErr = Tool("kube-apiserver")
	etcd.Path, etcdErr = Tool("etcd")
	p.KubectlPath, kubectlErr = Tool("kubectl")
	p.environment.ControlPlane.Etcd, p.environment.ControlPlane.KubectlPath = etcd, p.KubectlPath
	// A folder of our own keeps the certificates across a restart.
	server.CertDir = filepath.Join(p.Folder, "certificates")
	server.Configure().Set("service-cluster-ip-range", "10.0.0.0/16").Set("shutdown-watch-termination-grace-period", "1s")
	if options.ForPods {
		server.Address, server.Port = ServiceIP, "443"
		// This replaces envtest's list, which holds ServiceAccount. No controller runs that would lift a new node's taint.
		server.Configure().Set("disable-admission-plugins", "TaintNodesByCondition").Set("advertise-address", ServiceIP)
	}
	if err := errors.Join(serverErr, etcdErr, kubectlErr, os.Mkdir(server.CertDir, 0o700)); err != nil || !options.Audit {
		return err
	}
	policy := filepath.Join(p.Folder, "audit-policy.yaml")
	server.Configure().Set("audit-policy-file", policy).Set("audit-log-path", p.auditLog())
	return os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Stop ends the control plane and removes its files.
func (p *Plane) Stop() error {
	var err error
	if p.Config != nil {
		err = p.environment.Stop()
	}
	return errors.Join(err, os.RemoveAll(p.Folder))
}

// RestartAPIServer stops the API server, and starts it again on the same etcd and address.
func (p *Plane) RestartAPIServer() error {
	server := p.environment.ControlPlane.APIServer
	if err := server.Stop(); err != nil {
		return err
	}
	return server.Start()
}

// Command returns a command that talks to the control plane with all rights.
func (p *Plane) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+p.Kubeconfig, "KUBECACHEDIR="+filepath.Join(p.Folder, "kube-cache"))
	return command
}

// Kubectl runs kubectl with a text as its standard input, and returns its output.
func (p *Plane) Kubectl(stdin string, args ...string) (string, error) {
	for tries := 1; ; tries++ {
		command := p.Command(p.KubectlPath, args...)
		command.Stdin = strings.NewReader(stdin)
		output, err := Output(command)
		// kubectl wait fails, rather than waits, on a CRD that has no conditions yet.
		if err == nil || tries == 50 || !strings.Contains(err.Error(), ".status.conditions accessor error") {
			return output, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// StartControllerManager runs the controllers that turn workloads into pods.
// A further --controllers argument adds to them.
func (p *Plane) StartControllerManager(args ...string) (*Process, error) {
	path, err := Tool("kube-controller-manager")
	if err != nil {
		return nil, err
	}
	return p.StartProcess(p.Command(path, append([]string{
		"--kubeconfig=" + p.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500",
		"--controllers=deployment-controller,replicaset-controller,statefulset-controller,daemonset-controller,clusterrole-aggregation-controller",
	}, args...)...))
}
