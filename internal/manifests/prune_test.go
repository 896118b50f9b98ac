package manifests

import (
	"context"
	"fmt"
)

const operator = `---
{apiVersion: example.com/v1, kind: Store, metadata: {name: main}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Store, plural: stores}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func testOrder(b bench) {
	state := func() (states []string) {
		for _, path := range []string{
			"/apis/example.com/v1/stores/main", "/api/v1/namespaces/shop/persistentvolumeclaims/data",
			"/api/v1/namespaces/shop", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/stores.example.com",
		} {
			states = append(states, b.get(path))
		}
		return states
	}
	set := b.set(operator)
	same(b.T, fmt.Sprint(inOrder(set.Objects)), "[CustomResourceDefinition stores.example.com Namespace shop PersistentVolumeClaim shop/data Store "+b.namespace+"/main]")
	b.apply(set)
	b.apply(set)
	same(b.T, state(), []string{"there", "there", "there", "there"})
	b.says(b.apply(b.set("")), "Namespace shop is no longer managed", "PersistentVolumeClaim shop/data", "CustomResourceDefinition stores", "allow_delete")
	same(b.T, state(), []string{"gone", "there", "there", "there"})

	b.apply(set)
	b.remove(set)
	same(b.T, state(), []string{"gone", "there", "there", "there"})

	set.AllowDelete = []string{"Namespace", "CustomResourceDefinition"}
	b.apply(set)
	rest := set
	rest.Objects = set.Objects[:1]
	b.says(b.apply(rest), "Store main is still declared", "it holds the PersistentVolumeClaim data")
	set.AllowDelete, rest.AllowDelete, rest.Objects = Guarded, Guarded, set.Objects[:2]
	b.apply(set)
	b.says(b.apply(rest), "PersistentVolumeClaim shop/data is still declared")
	same(b.T, state(), []string{"there", "there", "there", "there"})

	b.apply(set)
	same(b.T, b.remove(set), "[]")
	same(b.T, state(), []string{"gone", "gone", "gone", "gone"})
	same(b.T, b.get(b.inventory()), "gone")
}

func testPrune(b bench) {
	byHand := func(name string) {
		b.create(b.core("configmaps"), `{"metadata": {"name": "`+name+`"}, "data": {"word": "theirs"}}`)
	}
	byHand("foreign")
	byHand("found")
	set := b.set(configMap("stays", "x") + configMap("dropped", "x") + configMap("found", "ours") + configMap("remade", "x") + configMap("reapplied", "x") +
		configMap("kept\n  annotations: {helm.sh/resource-policy: keep}", "x"))
	b.apply(set)
	same(b.T, b.get(b.core("configmaps/found"), "data", "word"), "ours")
	b.delete(b.core("configmaps/reapplied"))
	byHand("reapplied")
	b.apply(set)
	b.delete(b.core("configmaps/remade"))
	byHand("remade")

	b.says(b.apply(b.set(configMap("stays", "x"))), "it was there before", "somebody else has made", "says to keep it")
	// It is not ours the second time either.
	b.apply(b.set(configMap("stays", "x") + configMap("found", "ours")))
	b.apply(b.set(configMap("stays", "x")))
	for name, want := range map[string]string{"stays": "there", "dropped": "gone", "foreign": "there", "found": "there", "remade": "there", "reapplied": "there", "kept": "there"} {
		same(b.T, name+b.get(b.core("configmaps/"+name)), name+want)
	}
}

func testKilled(b bench) {
	// killed reports whether the run had so many writes.
	killed := func(set Set, writes int) bool {
		ctx, kill := context.WithCancel(b.Context())
		defer kill()
		m := &mortal{b, writes, kill}
		_, err := New(m).ApplyManifests(ctx, set)
		same(b.T, err != nil, m.writes == 0)
		return err != nil
	}
	ends := func(last Set) {
		b.Helper()
		b.apply(last)
		same(b.T, b.get(b.core("configmaps/a"))+b.get(b.core("configmaps/b"))+b.get(b.core("configmaps/c")), "gonegonethere")
		b.remove(last)
		same(b.T, b.get(b.core("configmaps/c"))+b.get(b.inventory()+"-renamed"), "gonegone")
	}
	for writes := 1; writes < 5; writes++ {
		creation := b.set(configMap("a", "x") + configMap("b", "x"))
		creation.Generation = "never saved"
		same(b.T, killed(creation, writes), true)
		ends(b.set(configMap("c", "x")))
	}
	for writes, more := 1, true; more; writes++ {
		b.apply(b.set(configMap("a", "x")))
		update := b.set(configMap("b", "x"))
		update.Name += "-renamed"
		more = killed(update, writes)
		ends(b.set(configMap("c", "x")))
	}
}

func testTwoSets(b bench) {
	first, second := b.set(configMap("a", "first")), b.set(configMap("b", "x")+configMap("a", "second"))
	second.Name, second.Generation = "second", "second"
	b.apply(first)
	wantError(b.T, b.once(second, (*run).apply), "/a belongs to the manifests "+first.Name)
	same(b.T, b.get(b.core("configmaps/a"), "data", "word")+b.get(b.core("configmaps/b")), "firstgone")

	uid := b.get(b.core("configmaps/a"), "metadata", "uid")
	first.KeepOnDestroy = true
	b.remove(first)
	b.apply(second)
	same(b.T, b.get(b.core("configmaps/a"), "metadata", "uid"), uid)
	b.remove(second)
	same(b.T, b.get(b.core("configmaps/a")), "gone")
}

func testOneName(b bench) {
	first, second := b.set(configMap("a", "x")), b.set(configMap("b", "x"))
	second.Generation = "another"
	b.apply(first)
	outcome, err := New(b).ApplyManifests(b.Context(), second)
	wantError(b.T, err, "would prune its ConfigMap", "import it")
	same(b.T, outcome.Touched, false)

	second.TakeOver = true
	b.apply(second)
	b.drifts(first, "another resource has applied manifests of this name")
	b.remove(first)
	same(b.T, b.get(b.core("configmaps/a"))+b.get(b.core("configmaps/b")), "gonethere")
}

func testTenure(b bench) {
	first, second := b.set(configMap("a", "x")+"---\n{apiVersion: v1, kind: Pod, metadata: {name: bad}}"), b.set(configMap("b", "x"))
	second.Generation = "a stranger"
	fails := func(set Set, want string) {
		b.Helper()
		_, err := New(b).ApplyManifests(b.Context(), set)
		wantError(b.T, err, want)
	}
	fails(first, "/bad")
	fails(second, "would prune its ConfigMap")
	first.Generation = "killed as it took over"
	wantError(b.T, b.once(first, (*run).apply), "/bad")
	fails(second, "would prune its ConfigMap")

	other := b.set("")
	other.Name, other.Generation = "taken", "taken"
	b.apply(other)
	wantError(b.T, New(b).ReleaseManifests(b.Context(), first, "taken"), "other manifests named taken")
	check(b.T, New(b).ReleaseManifests(b.Context(), second, second.Name))
	fails(second, "would prune its ConfigMap")

	check(b.T, New(b).ReleaseManifests(b.Context(), first, first.Name))
	same(b.T, b.get(b.core("configmaps/a")), "there")
	b.apply(second)
	same(b.T, b.get(b.core("configmaps/a"))+b.get(b.core("configmaps/b")), "gonethere")
}

func testKeptContents(b bench) {
	set := b.set("{apiVersion: v1, kind: Namespace, metadata: {name: vault}}\n" + configMap("a\n  namespace: vault\n  annotations: {helm.sh/resource-policy: keep}", "x"))
	set.AllowDelete = Guarded
	b.apply(set)
	b.says(b.remove(set), "ConfigMap vault/a is to be kept")
	same(b.T, b.get("/api/v1/namespaces/vault"), "there")
}

func testRemoval(b bench) {
	set := b.set(configMap("a", "x"))
	b.apply(set)
	b.Down.Store(true)
	defer b.Down.Store(false)
	defer b.Destroyed.Store(false)

	_, err := New(b).ManifestsDrift(b.Context(), set)
	wantError(b.T, err, "no controller can be used")
	over, cancel := context.WithCancel(b.Context())
	cancel()
	_, err = New(b).RemoveManifests(over, set, false)
	wantError(b.T, err, "no controller can be used")
	outcome, err := New(b).RemoveManifests(b.Context(), set, true)
	check(b.T, err)
	b.says(fmt.Sprint(outcome.Warnings), "only forgotten")
	b.Destroyed.Store(true)
	b.says(b.remove(set), "no controllers any more")
}
