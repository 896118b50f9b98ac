package spec

import (
	"path"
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
	storage, own := m.mergedSnippets().Storage, m.OwnPaths()
	var paths []string
	for _, f := range storage.Files {
		paths = append(paths, path.Clean(f.Path))
	}
	for _, l := range storage.Links {
		paths = append(paths, path.Clean(l.Path))
	}
	return sortedSet(slices.DeleteFunc(paths, func(p string) bool { return !IsKept(p, own) }))
}
