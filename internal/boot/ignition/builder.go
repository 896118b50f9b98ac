package ignition

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"text/template"

	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/vincent-petithory/dataurl"
)

// builder collects a config, and any errors on the way.
type builder struct {
	types.Config
	err error
}

func inline(content string) types.Resource {
	return types.Resource{Source: new("data:," + dataurl.EscapeString(content))}
}

func (b *builder) file(path string, mode fs.FileMode, content string) {
	b.resource(path, mode, inline(content))
}

func (b *builder) resource(path string, mode fs.FileMode, contents types.Resource) {
	b.Storage.Files = append(b.Storage.Files, types.File{
		Node:          types.Node{Path: path},
		FileEmbedded1: types.FileEmbedded1{Mode: new(int(mode.Perm())), Contents: contents},
	})
}

func templateFile[T any](b *builder, path string, t *template.Template, data T) {
	var content bytes.Buffer
	b.err = errors.Join(b.err, t.Execute(&content, data))
	b.file(path, 0o644, content.String())
}

func (b *builder) link(path, target string) {
	b.Storage.Links = append(b.Storage.Links, types.Link{
		Node:          types.Node{Path: path},
		LinkEmbedded1: types.LinkEmbedded1{Target: &target},
	})
}

// unit returns the entry of that name, of which Ignition allows only one.
// The pointer is good until the next call.
func (b *builder) unit(name string) *types.Unit {
	i := slices.IndexFunc(b.Systemd.Units, func(u types.Unit) bool { return u.Name == name })
	if i < 0 {
		i = len(b.Systemd.Units)
		b.Systemd.Units = append(b.Systemd.Units, types.Unit{Name: name})
	}
	return &b.Systemd.Units[i]
}

func (b *builder) dropIn(unit, name, contents string) {
	u := b.unit(unit)
	u.Dropins = append(u.Dropins, types.Dropin{Name: name, Contents: &contents})
}
