package manifests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/manifests/manifeststest"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A bench has a namespace of its own, after which its sets are named.
type bench struct {
	*testing.T
	*manifeststest.Cluster
	namespace string
}

// The cases share one API server, which takes seconds to start.
func TestWithAPIServer(t *testing.T) {
	cluster, count := manifeststest.Start(t), 0
	run := func(name string, test func(bench)) {
		count++
		t.Run(name, func(t *testing.T) {
			b := bench{t, cluster, fmt.Sprint("case", count)}
			b.create("/api/v1/namespaces", `{"metadata": {"name": "`+b.namespace+`"}}`)
			test(b)
		})
	}
	run("definitions and namespaces come first, and go only with leave", testOrder)
	run("an edit is found and mended, and others' fields are left", testDrift)
	run("an edit that stands in the way is undone", testEditInTheWay)
	run("only its own objects are pruned", testPrune)
	run("a run that is killed at any request loses track of nothing", testKilled)
	run("an object has one set", testTwoSets)
	run("a name has one resource", testOneName)
	run("a failed creation keeps its name until it is released", testTenure)
	run("an object that is to be kept keeps its Namespace", testKeptContents)
	run("a Job that has gone is not known to have succeeded", testGoneJob)
	run("a claim that cannot be changed is not to be deleted", testImmutableClaim)
	run("a Secret is mended, and nothing that is kept depends on its value", testSecrets)
	run("a refusal names the object and quotes no secret", testRefusals)
	run("an apply waits for workloads, Jobs and Nodes", testReady)
	run("a removal ends with the controllers", testRemoval)
}

func (b bench) set(plain string, secrets ...string) Set {
	b.Helper()
	r := Reader{Namespace: b.namespace}
	check(b.T, r.Read(plain, false))
	for _, text := range secrets {
		check(b.T, r.Read(text, true))
	}
	return Set{Name: b.namespace, Generation: b.namespace, Edition: fmt.Sprint(len(plain)), Objects: r.Objects, SecretVersion: min(len(secrets), 1)}
}

// apply returns the warnings, and sees that the set has no drift then.
func (b bench) apply(set Set) string {
	b.Helper()
	outcome, err := New(b).ApplyManifests(b.Context(), set)
	check(b.T, err)
	b.drifts(set)
	return fmt.Sprint(outcome.Warnings)
}

func (b bench) remove(set Set) string {
	b.Helper()
	outcome, err := New(b).RemoveManifests(b.Context(), set, false)
	check(b.T, err)
	return fmt.Sprint(outcome.Warnings)
}

func (b bench) drifts(set Set, want ...string) {
	b.Helper()
	drift, err := New(b).ManifestsDrift(b.Context(), set)
	check(b.T, err)
	same(b.T, drift, want)
}

// once makes a single attempt at each step, for what an apply would wait out.
func (b bench) once(set Set, steps ...func(*run, context.Context, *server) error) (err error) {
	r := &run{Set: set, applied: map[Ref]entry{}, ready: map[Ref]bool{}}
	for _, do := range steps {
		if err == nil {
			err = New(b).attempt(b.Context(), set.Cluster, func(ctx context.Context, s *server) error { return do(r, ctx, s) })
		}
	}
	return err
}

func (b bench) core(path string) string { return "/api/v1/namespaces/" + b.namespace + "/" + path }

func (b bench) create(path, body string) {
	b.Helper()
	check(b.T, b.Discovery().RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(b.Context()).Error())
}

func (b bench) edit(path, patch string) {
	b.Helper()
	check(b.T, b.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", "kubectl-edit").Body([]byte(patch)).Do(b.Context()).Error())
}

func (b bench) delete(path string) {
	b.Helper()
	check(b.T, b.Discovery().RESTClient().Delete().AbsPath(path).Do(b.Context()).Error())
}

// get prints a field of an object. With no controllers, one that has finalizers never goes, so that counts as gone.
func (b bench) get(path string, field ...string) string {
	b.Helper()
	raw, err := b.Discovery().RESTClient().Get().AbsPath(path).DoRaw(b.Context())
	if apierrors.IsNotFound(err) {
		return "gone"
	}
	check(b.T, err)
	var object unstructured.Unstructured
	check(b.T, json.Unmarshal(raw, &object))
	if object.GetDeletionTimestamp() != nil {
		return "gone"
	}
	if len(field) == 0 {
		return "there"
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, field...)
	return fmt.Sprint(value)
}

func (b bench) inventory() string {
	return "/api/v1/namespaces/kube-system/configmaps/liveboot-manifests-" + b.namespace
}

// mortal ends a run once it has written so many times. The last answer is lost.
type mortal struct {
	bench
	writes int
	kill   context.CancelFunc
}

func (m *mortal) Connect(context.Context, spec.Cluster) (kube.Connection, error) {
	return kube.Connection{URL: m.Connection.URL, HTTP: &http.Client{Transport: m}}, nil
}

func (m *mortal) RoundTrip(req *http.Request) (*http.Response, error) {
	if m.writes == 0 {
		return nil, context.Canceled
	}
	resp, err := m.Connection.HTTP.Transport.RoundTrip(req)
	if req.Method == http.MethodGet || err != nil {
		return resp, err
	}
	if m.writes--; m.writes > 0 {
		return resp, nil
	}
	m.kill()
	_ = resp.Body.Close()
	return nil, context.Canceled
}
