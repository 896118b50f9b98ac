package spec

import (
	"path"
	"slices"
	"strings"
)

// CoreUser is the account that has the cluster's keys on a netbooted node.
const CoreUser = "core"

// CoreKeys returns the keys that Ignition gives that user: the cluster's, and those of the node's snippets.
func (n Managed) CoreKeys() []string {
	keys := slices.Clone(n.Cluster.SSHAuthorizedKeys)
	for _, user := range n.mergedSnippets().Passwd.Users {
		for _, text := range user.SSHAuthorizedKeys {
			if user.Name == CoreUser {
				keys = append(keys, KeysIn(string(text))...)
			}
		}
	}
	return sortedSet(keys)
}

// KeysIn returns the keys of an authorized_keys file in their normal form. Like sshd, it passes over other lines.
func KeysIn(text string) (keys []string) {
	for line := range strings.Lines(text) {
		found, _ := parseKeyFile(line)
		keys = append(keys, found...)
	}
	return sortedSet(keys)
}

// SnippetPaths returns those of the files and links that the node's snippets write, or append to.
func (m Machine) SnippetPaths() (paths []string) {
	storage := m.mergedSnippets().Storage
	for _, f := range storage.Files {
		paths = append(paths, path.Clean(f.Path))
	}
	for _, l := range storage.Links {
		paths = append(paths, path.Clean(l.Path))
	}
	return sortedSet(paths)
}
