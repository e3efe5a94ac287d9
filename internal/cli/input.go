package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/cluster"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
	"timeoutbudget.dev/timeoutbudget/internal/report"
)

// inputFlags says where budgets and objects come from.
type inputFlags struct {
	files         []string
	namespace     string
	cluster       bool
	allNamespaces bool
	kubeconfig    kubeconfig
	// withoutBudgets is for a command that needs no permission to list them.
	withoutBudgets bool
}

// input is what a command works on.
type input struct {
	lookup objects.Lookup
	// store is what lookup answers from.
	store *objects.Store
	// namespace is the one that was asked for in a cluster, or empty for all that were read.
	namespace string
	budgets   []manifest.Budget
	// others are budgets in the cluster that are not judged, but may want the same variables.
	others []*v1alpha1.TimeoutBudget
}

func (f *inputFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "a file or folder, as an argument would be")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the namespace of objects that name none; with --cluster, also where to look (default \"default\", or the context's)")
	flags.BoolVar(&f.cluster, "cluster", false, "read the cluster, without changing it; budgets come from the files if any are given")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "with --cluster, look in every namespace")
	f.kubeconfig.addFlags(flags)
}

// load reads files, the cluster, or budgets from files and the rest from the cluster.
func (f *inputFlags) load(command *cobra.Command, paths []string) (*input, error) {
	paths = slices.Concat(paths, f.files)
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", f.namespace)
	}
	progress := startProgress(command.ErrOrStderr())
	defer progress.stop()
	if f.cluster {
		return f.loadCluster(command, paths, progress)
	}
	if f.allNamespaces || f.kubeconfig.overrides.CurrentContext != "" {
		return nil, errors.New("-A and --context apply only with --cluster")
	}
	if len(paths) == 0 {
		if isTerminal(command.InOrStdin()) {
			return nil, errors.New("nothing to read: give files, folders, - for standard input, or --cluster")
		}
		paths = []string{"-"}
	}
	files, err := loadFiles(command, paths, f.namespace, progress)
	if err != nil {
		return nil, err
	}
	return &input{lookup: files, store: files.Store, budgets: files.Budgets}, nil
}

func loadFiles(command *cobra.Command, paths []string, namespace string, progress *progress) (*manifest.Input, error) {
	var read atomic.Int64
	grow := sync.OnceFunc(func() { setHeapGrowth(largeInputGrowth) })
	loader := &manifest.Loader{Types: all.Proxies.Types, Namespace: namespace, Stdin: command.InOrStdin(), OnRead: func(documents int) {
		if read.Add(int64(documents)) > largeInput {
			grow()
		}
	}}
	progress.show(func() string { return fmt.Sprintf("Reading: %d documents", read.Load()) })
	files, err := loader.Load(paths...)
	if err != nil {
		return nil, err
	}
	const maxShown = 5
	for _, skipped := range files.Skipped[:min(len(files.Skipped), maxShown)] {
		fmt.Fprintf(command.ErrOrStderr(), "warning: a %s was skipped: %s\n", skipped.Kind, report.OneLine(skipped.Error.Error()))
	}
	if more := len(files.Skipped) - maxShown; more > 0 {
		fmt.Fprintf(command.ErrOrStderr(), "warning: %d more were skipped\n", more)
	}
	return files, nil
}

func (f *inputFlags) loadCluster(command *cobra.Command, paths []string, progress *progress) (*input, error) {
	mirror, contextNamespace, err := f.kubeconfig.connect()
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(f.namespace, contextNamespace)
	in := &input{store: mirror.Store}
	if !f.allNamespaces {
		in.namespace = namespace
	}
	if len(paths) > 0 {
		files, err := loadFiles(command, paths, namespace, progress)
		if err != nil {
			return nil, err
		}
		in.budgets = files.Budgets
	}
	progress.show(func() string { return "Reading the cluster" })
	if err := in.addBudgets(command.Context(), mirror, len(paths) == 0 && !f.withoutBudgets); err != nil {
		return nil, err
	}
	if err := mirror.Load(command.Context(), in.namespaces(namespace)); err != nil {
		return nil, err
	}
	in.lookup = mirror.RetryingLookup(command.Context())
	return in, nil
}

// err returns the failure of a read since load, after which no result may be shown.
func (in *input) err() error {
	if live, ok := in.lookup.(*cluster.Lookup); ok {
		return live.Err()
	}
	return nil
}

// addBudgets reads the cluster's budgets: to judge, or only to know what they want.
func (in *input) addBudgets(ctx context.Context, mirror *cluster.Mirror, judge bool) error {
	stored, err := mirror.Budgets(ctx, "")
	if apierrors.IsForbidden(err) && in.namespace != "" {
		stored, err = mirror.Budgets(ctx, in.namespace)
	}
	if err != nil && (judge || !apierrors.IsForbidden(err)) {
		return err
	}
	for _, budget := range stored {
		if judge && (in.namespace == "" || budget.Namespace == in.namespace) {
			in.budgets = append(in.budgets, manifest.Budget{TimeoutBudget: budget})
		} else {
			in.others = append(in.others, budget)
		}
	}
	return nil
}

// namespaces returns those that the budgets concern.
func (in *input) namespaces(own string) []string {
	all := []string{own}
	for _, budget := range in.budgets {
		all = append(all, budget.Namespace)
		for _, entry := range budget.Spec.Chain {
			if entry.Service != nil {
				all = append(all, cmp.Or(string(entry.Service.Namespace), own))
			}
			for _, workload := range entry.Workloads {
				all = append(all, cmp.Or(string(workload.Namespace), own))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// describe names what was read, for the message that it held no budget.
func (f *inputFlags) describe(paths []string, in *input) string {
	switch paths = slices.Concat(paths, f.files); {
	case len(paths) > 0 && !slices.Equal(paths, []string{"-"}):
		return strings.Join(paths, ", ")
	case !f.cluster || len(paths) > 0:
		return "standard input"
	case in.namespace == "":
		return "the cluster"
	default:
		return "namespace " + in.namespace + " (-A looks in all)"
	}
}
