package spec

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/vincent-petithory/dataurl"
)

// A snippetMount is something that a snippet has the OS mount.
type snippetMount struct {
	// by names the unit or the file.
	by    string
	where string
}

// CheckSnippetMounts refuses each mount of the node's snippets that would hide what the node keeps, or be hidden by it.
func (m Machine) CheckSnippetMounts() (problems []error) {
	for _, mount := range snippetMounts(m.mergedSnippets()) {
		refuse := func(dir, what, advice string) {
			place := "above " + dir + ", which"
			if dir == mount.where {
				place = "which"
			}
			problems = append(problems, fmt.Errorf("a snippet mounts %s with %s, %s is %s, so that one would hide the other; remove the mount, and %s", mount.where, mount.by, place, what, advice))
		}
		// A mount on a directory that is only kept by default is left in place, and the partition's directories go on top of it.
		covers := func(dir string) bool {
			return dir == mount.where || IsWithin(dir, mount.where) && !IsWithin(mount.where, DataDirectories...)
		}
		partition := slices.Concat(KubernetesDirectories, m.PersistPaths)
		if i := slices.IndexFunc(m.Volumes, func(v Volume) bool { return IsWithin(v.Path, mount.where) }); i >= 0 {
			refuse(m.Volumes[i].Path, "the path of volume "+m.Volumes[i].Name, "leave the disks to volumes")
		} else if i := slices.IndexFunc(partition, covers); i >= 0 {
			refuse(partition[i], "on the persistent partition", "declare data disks in volumes")
		}
	}
	return problems
}

// snippetMounts passes over storage.filesystems, which a snippet cannot use at all.
func snippetMounts(config types.Config) (mounts []snippetMount) {
	add := func(by string, places []string) {
		for _, where := range places {
			// A line for the root only sets its options.
			if mount := (snippetMount{by, path.Clean(where)}); mount.where != "/" && !slices.Contains(mounts, mount) {
				mounts = append(mounts, mount)
			}
		}
	}
	for _, u := range config.Systemd.Units {
		if !isMountUnit(u.Name) || u.Mask != nil && *u.Mask {
			continue
		}
		if u.Contents != nil {
			add(u.Name, append(unitWheres(*u.Contents), placeOfUnit(u.Name)))
		}
		for _, dropIn := range u.Dropins {
			if dropIn.Contents != nil {
				add(u.Name, unitWheres(*dropIn.Contents))
			}
		}
	}
	for _, f := range config.Storage.Files {
		switch dir, name := path.Split(path.Clean(f.Path)); {
		case dir+name == "/etc/fstab":
			add("/etc/fstab", fstabPlaces(inlineText(f)))
		case strings.HasSuffix(dir, "/systemd/system/") && isMountUnit(name):
			add(name, append(unitWheres(inlineText(f)), placeOfUnit(name)))
		}
	}
	return mounts
}

func isMountUnit(name string) bool {
	return path.Ext(name) == ".mount" || path.Ext(name) == ".automount"
}

// placeOfUnit is where systemd mounts a unit that has no Where=, and what any Where= must agree with.
func placeOfUnit(name string) string {
	return unit.UnitNamePathUnescape(strings.TrimSuffix(name, path.Ext(name)))
}

func unitWheres(text string) (places []string) {
	options, _ := unit.DeserializeOptions(strings.NewReader(text)) // the name still tells, if the text is broken
	for _, option := range options {
		if option.Name == "Where" && option.Value != "" {
			places = append(places, option.Value)
		}
	}
	return places
}

func fstabPlaces(text string) (places []string) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[0], "#") {
			places = append(places, fields[1])
		}
	}
	return places
}

// inlineText returns what the snippet itself holds of a file. A part that the node downloads cannot be seen in a plan.
func inlineText(f types.File) string {
	var text strings.Builder
	for _, part := range append([]types.Resource{f.Contents}, f.Append...) {
		if part.Source == nil {
			continue
		}
		url, err := dataurl.DecodeString(*part.Source)
		if err != nil {
			continue
		}
		if part.Compression == nil || *part.Compression == "" {
			text.Write(url.Data)
		} else if packed, err := gzip.NewReader(bytes.NewReader(url.Data)); err == nil {
			// Ignition fails the boot on data that is damaged, so nothing is mounted then.
			_, _ = io.CopyN(&text, packed, MaxFileBytes)
		}
	}
	return text.String()
}
