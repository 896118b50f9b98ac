package ignition

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// CheckSnippetFiles refuses each file of liveboot's that a snippet would replace, and its settings with it.
func CheckSnippetFiles(c spec.Cluster, n spec.Node) (problems []error) {
	if len(n.IgnitionSnippets) == 0 {
		return nil
	}
	var ours builder
	ours.system(c, n)
	replaced := replacedPaths(n.IgnitionSnippets)
	for _, f := range ours.Storage.Files {
		if slices.Contains(replaced, f.Path) {
			problems = append(problems, fmt.Errorf("a snippet replaces %s, so that liveboot's settings in it would be lost; %s", f.Path, insteadOfReplacing(f.Path)))
		}
	}
	return problems
}

// replacedPaths leaves out a file that is only appended to, or given another mode.
func replacedPaths(snippets []string) (paths []string) {
	add := func(n types.Node) { paths = append(paths, path.Clean(n.Path)) }
	for _, text := range snippets {
		config, _ := spec.DecodeIgnitionSnippet(text) // Render reports what is wrong with it
		for _, f := range config.Storage.Files {
			if f.Contents.Source != nil {
				add(f.Node)
			}
		}
		for _, l := range config.Storage.Links {
			add(l.Node)
		}
		for _, d := range config.Storage.Directories {
			add(d.Node)
		}
	}
	return paths
}

func insteadOfReplacing(file string) string {
	switch {
	case file == ContainerdPath:
		return "give your own settings as containerd_config, which is merged with them"
	case strings.HasPrefix(file, "/etc/containerd/"):
		return "remove either the file, or that registry from the cluster's mirrors.registries"
	case path.Ext(file) == ".network" || path.Ext(file) == ".netdev":
		return "put your own settings in a drop-in, such as " + file + ".d/50-site.conf"
	}
	return "give your file another name"
}
