// Package fields checks patches against the types of kubeadm, the kubelet and
// kube-proxy, in each version of Kubernetes. It is apart from package kubeadm so
// that the agent does not carry its table.
package fields

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

//go:generate go run ./list

//go:embed fields.txt
var table string

// A field is a place in a document. The only member of a list or a map is "*".
type field struct {
	form string
	// first and last are the minor versions that have it.
	first, last int
	members     map[string]*field
}

// kinds has each kind of document as a member.
var kinds = sync.OnceValue(func() *field {
	byPath := map[string]*field{"": {members: map[string]*field{}}}
	_, rows, _ := strings.Cut(table, "\n")
	for row := range strings.Lines(rows) {
		var path string
		f := &field{members: map[string]*field{}}
		if _, err := fmt.Sscan(row, &path, &f.form, &f.first, &f.last); err != nil || byPath[path] != nil {
			panic("fields.txt has a bad row, or a field whose type has changed: " + row)
		}
		dot := strings.LastIndex(path, ".")
		byPath[path], byPath[path[:max(dot, 0)]].members[path[dot+1:]] = f, f
	}
	return byPath[""]
})

func (f *field) isIn(minor int) bool { return f.first <= minor && minor <= f.last }

func isKnown(minor int) bool {
	return spec.MinKubernetesMinor <= minor && minor <= spec.NewestKubernetesMinor
}
