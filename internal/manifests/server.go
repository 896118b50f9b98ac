package manifests

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/wait"
)

const concurrentReads = 8

var errUnserved = errors.New("the cluster has no such kind")

// server is an API server, for one attempt: it remembers which kinds it was told of.
type server struct {
	typed   kubernetes.Interface
	objects dynamic.Interface

	mu     sync.Mutex
	served map[schema.GroupVersion][]metav1.APIResource
}

func newServer(c kube.Connection) (*server, error) {
	config := &rest.Config{Host: c.URL, QPS: -1, WarningHandlerWithContext: warningHandler{}}
	typed, err := kubernetes.NewForConfigAndClient(config, c.HTTP)
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfigAndClient(config, c.HTTP)
	return &server{typed: typed, objects: objects, served: map[schema.GroupVersion][]metav1.APIResource{}}, err
}

// warningHandler is also the key of a context's func(string) that wants the
// server's warnings. They are never logged, since they may quote a secret.
type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warn, ok := ctx.Value(warningHandler{}).(func(string)); ok {
		warn(text)
	}
}

// A place is where the server keeps an object. Its Ref has a namespace only if the kind has.
type place struct {
	Ref
	dynamic.ResourceInterface
}

// locate asks about one version of one group, so that another that is broken does no harm.
func (s *server) locate(ctx context.Context, r Ref, version string) (place, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gv := schema.GroupVersion{Group: r.Group, Version: version}
	if _, asked := s.served[gv]; !asked {
		root := "/apis"
		if r.Group == "" {
			root = "/api"
		}
		var list metav1.APIResourceList
		err := s.typed.Discovery().RESTClient().Get().AbsPath(path.Join(root, r.Group, version)).Do(ctx).Into(&list)
		if err != nil && !apierrors.IsNotFound(err) {
			return place{}, fmt.Errorf("asking for the kinds of %s: %w", gv, err)
		}
		s.served[gv] = list.APIResources
	}
	for _, resource := range s.served[gv] {
		if resource.Kind == r.Kind && !strings.Contains(resource.Name, "/") {
			if !resource.Namespaced {
				r.Namespace = ""
			}
			return place{r, s.objects.Resource(gv.WithResource(resource.Name)).Namespace(r.Namespace)}, nil
		}
	}
	return place{}, fmt.Errorf("%w in %s", errUnserved, gv)
}

// relocate finds an object whose version may have been withdrawn since it was applied.
func (s *server) relocate(ctx context.Context, e entry) (place, error) {
	p, err := s.locate(ctx, e.Ref, e.Version)
	if !errors.Is(err, errUnserved) || e.Group == "" {
		return p, err
	}
	var group metav1.APIGroup
	if err := s.typed.Discovery().RESTClient().Get().AbsPath("/apis", e.Group).Do(ctx).Into(&group); err != nil && !apierrors.IsNotFound(err) {
		return p, fmt.Errorf("asking for the versions of %s: %w", e.Group, err)
	}
	for _, version := range group.Versions {
		if p, err = s.locate(ctx, e.Ref, version.Version); !errors.Is(err, errUnserved) {
			break
		}
	}
	return p, err
}

// read returns nil if there is no such object.
func (p place) read(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := p.Get(ctx, p.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", p.Ref, err)
	}
	return live, nil
}

// A sighting is an entry's object as it is now. live is nil if it has gone.
type sighting struct {
	entry
	place place
	live  *unstructured.Unstructured
}

func (s *server) look(ctx context.Context, entries []entry) ([]sighting, error) {
	sightings := make([]sighting, len(entries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i, e := range entries {
		group.Go(func() error {
			return wait.Briefly(ctx, func(ctx context.Context) (err error) {
				seen := &sightings[i]
				seen.entry = e
				if seen.place, err = s.relocate(ctx, e); err == nil {
					seen.live, err = seen.place.read(ctx)
				} else if errors.Is(err, errUnserved) {
					return nil
				}
				return err
			})
		})
	}
	return sightings, group.Wait()
}
