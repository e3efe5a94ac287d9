package cluster

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// pageSize bounds how many whole objects are in memory at once.
const pageSize = 100

// eachPage reads a list to its end. read takes the token of one page, and returns that of the next.
func eachPage(read func(token string) (next string, err error)) error {
	for token := ""; ; {
		next, err := read(token)
		if err != nil || next == "" {
			return err
		}
		token = next
	}
}

// listing is all the objects of a source at one resource version.
type listing struct {
	// served is the version of the kind that was listed.
	served          string
	resourceVersion string
	objects         []objects.Object
}

// list reads a source, and slims each page before it asks for the next.
func (s *source) list(ctx context.Context) (all listing, err error) {
	if all.served, err = s.mirror.servedVersion(ctx, s.resource); err != nil {
		return all, err
	}
	s.beginList()
	err = eachPage(func(token string) (string, error) {
		page, err := s.page(ctx, all.served, token)
		for _, object := range page.objects {
			// Sharing what is unchanged keeps a second list from doubling the memory.
			if held := s.mirror.Get(object.Metadata().Ref); reflect.DeepEqual(held, object) {
				object = held
			}
			all.objects = append(all.objects, object)
		}
		all.resourceVersion = page.ResourceVersion
		return page.Continue, err
	})
	if apierrors.IsNotFound(err) {
		if s.FromAPI != nil {
			return all, errAbsent
		}
		return all, errNotServed // The version has gone since discovery, which alone can tell what is absent.
	}
	return all, err
}

// page is a part of a list.
type page struct {
	metav1.ListMeta
	objects []objects.Object
}

func (s *source) page(ctx context.Context, version, token string) (p page, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if s.FromAPI == nil {
		return s.customPage(ctx, version, token)
	}
	list := s.newList(version)
	if err := s.mirror.Client.List(ctx, list, client.InNamespace(s.namespace), client.Limit(pageSize), client.Continue(token)); err != nil {
		return p, err
	}
	p.ResourceVersion, p.Continue = list.GetResourceVersion(), list.GetContinue()
	err = meta.EachListItem(list, func(item runtime.Object) error {
		p.objects = append(p.objects, convert(s.Type, item))
		return nil
	})
	return p, err
}

// customPage takes a custom kind's JSON as it comes. The client would turn it into maps first.
func (s *source) customPage(ctx context.Context, version, token string) (p page, err error) {
	body, err := s.mirror.discovery.Get().AbsPath("/apis", s.Group, version).NamespaceIfScoped(s.namespace, s.namespace != "").
		Resource(s.Resource).Param("limit", strconv.Itoa(pageSize)).Param("continue", token).DoRaw(ctx)
	if err != nil {
		return p, err
	}
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return p, err
	}
	p.ListMeta = list.Metadata
	for _, item := range list.Items {
		p.objects = append(p.objects, s.Read(item))
	}
	return p, nil
}
