package inventory

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// large has a script and a CA bundle in common with all other machines.
func large(n int) Entry {
	e := sample(spec.MAC(fmt.Sprintf("52:54:00:00:%02x:%02x", n>>8, n&0xff)))
	e.Release.CABundle = strings.Repeat("c", 40<<10)
	e.Ignition = fmt.Appendf(nil, `{"files":[{"name":"node-%d"},{"script":"%s"},{"id":"},%[1]d"}]}`, n, strings.Repeat("s", 80<<10))
	return e
}

func TestEntriesShareWhatTheyHaveInCommon(t *testing.T) {
	const machines = 50
	dir := t.TempDir()
	writer := New(dir)
	must(t, writer.Prepare())
	for n := range machines {
		must(t, writeJSON(writer.entryPath(large(n).MAC), entryFile{header{format}, large(n)}))
	}
	inUse := func() int {
		// The second collection empties the pools.
		runtime.GC()
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	s, before := New(dir), inUse()
	for n := range machines {
		got, err := s.Entry(t.Context(), large(n).MAC)
		if must(t, err); !reflect.DeepEqual(got, large(n)) {
			t.Fatalf("entry %d came back changed", n)
		}
	}
	if each := (inUse() - before) / machines; each > 20<<10 {
		t.Errorf("each entry takes %d bytes", each)
	}
	runtime.KeepAlive(s)
}

func TestAnEntryIsTheCallersOwn(t *testing.T) {
	s, e := New(t.TempDir()), sample(macA)
	must(t, s.Put(t.Context(), e))
	for range 2 {
		e.KernelArgs[0] = "changed"
		copy(e.Ignition, bytes.ToUpper(e.Ignition))
		var err error
		e, err = s.Entry(t.Context(), macA)
		must(t, err)
		if diff := cmp.Diff(sample(macA), e); diff != "" {
			t.Fatal(diff)
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	s, e := New(b.TempDir()), large(1)
	if err := s.Put(b.Context(), e); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := s.Lookup(b.Context(), e.MAC); err != nil {
			b.Fatal(err)
		}
	}
}
