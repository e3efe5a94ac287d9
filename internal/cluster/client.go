package cluster

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// NewScheme returns the types that are sent and received as themselves.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, networkingv1.AddToScheme, eventsv1.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// newMapper knows every kind in advance, so nothing is cached that the removal
// of a CRD could make wrong.
func newMapper(types []*objects.Type) meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, t := range types {
		scope := meta.RESTScopeNamespace
		if t.ClusterScoped {
			scope = meta.RESTScopeRoot
		}
		for _, version := range t.Versions {
			resource := schema.GroupVersionResource{Group: t.Group, Version: version, Resource: t.Resource}
			mapper.AddSpecific(resource.GroupVersion().WithKind(t.Name), resource, resource, scope)
		}
	}
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind), meta.RESTScopeNamespace)
	mapper.Add(eventsv1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	mapper.Add(crdKind, meta.RESTScopeRoot)
	return mapper
}

func (r *resource) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// newList returns an empty list to read a version of the kind into. ConfigMaps come without their data.
func (s *source) newList(version string) client.ObjectList {
	var list client.ObjectList = &unstructured.UnstructuredList{}
	kind := schema.GroupVersionKind{Group: s.Group, Version: version, Kind: s.Name + "List"}
	if s.Kind == objects.KindConfigMap {
		list = &metav1.PartialObjectMetadataList{}
	} else if s.FromAPI != nil {
		list = newTyped[client.ObjectList](s.mirror.Client.Scheme(), kind)
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	return list
}

// newObject returns an empty object to read a workload or a ConfigMap into.
func (m *Mirror) newObject(ref objects.Ref) client.Object {
	t := m.kinds[ref.Kind]
	kind := schema.GroupVersionKind{Group: t.Group, Version: t.Versions[0], Kind: t.Name}
	var object client.Object = &unstructured.Unstructured{}
	if t.FromAPI != nil {
		object = newTyped[client.Object](m.Client.Scheme(), kind)
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetNamespace(ref.Namespace)
	object.SetName(ref.Name)
	return object
}

func newTyped[T runtime.Object](scheme *runtime.Scheme, kind schema.GroupVersionKind) T {
	object, err := scheme.New(kind)
	typed, ok := object.(T)
	if !ok {
		panic(fmt.Sprintf("NewScheme lacks %s: %v", kind, err))
	}
	return typed
}

// convert keeps what is read of an object from the API server.
func convert(t *objects.Type, object runtime.Object) objects.Object {
	switch object := object.(type) {
	case *metav1.PartialObjectMetadata:
		return newUnfetched(t, &object.ObjectMeta)
	case *unstructured.Unstructured:
		data, _ := object.MarshalJSON() // It was decoded from JSON.
		return t.Read(data)
	default:
		return t.FromAPI(object)
	}
}
