package spec

import (
	"slices"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_4/types"
)

// mergedSnippets returns the node's snippets as Ignition will see them.
func (m Machine) mergedSnippets() (merged types.Config) {
	for _, snippet := range m.IgnitionSnippets {
		config, _ := DecodeIgnitionSnippet(snippet) // ParseIgnitionSnippet has passed it
		merged = v3_4.Merge(merged, config)
	}
	return merged
}

// Seeds returns the sorted paths of the files and links that the node's snippets write into directories that are kept.
func (m Machine) Seeds() []string {
	own := m.OwnPaths()
	return sortedSet(slices.DeleteFunc(m.SnippetPaths(), func(p string) bool { return !IsKept(p, own) }))
}
