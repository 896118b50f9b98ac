//go:build linux

package image

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const containersDir = "containers"

// NameAnnotation holds an image's repository and tag in the layout.
const NameAnnotation = "org.opencontainers.image.ref.name"

type container struct {
	name string
	// layer goes on top of the shared userland.
	layer      string
	entrypoint []string
}

// containers reads the recipe's list of images, and adds the one that test pods run.
func containers(list string) []container {
	entrypoints := map[string][]string{"pause": {"pause"}, "coredns/coredns": {"run-coredns"}}
	all := []container{{name: "busybox:lab"}}
	for line := range strings.Lines(list) {
		name, layer, _ := strings.Cut(strings.TrimSpace(line), " ")
		repository, _, _ := strings.Cut(name, ":")
		all = append(all, container{name: name, layer: layer, entrypoint: entrypoints[repository]})
	}
	return all
}

// finishContainers turns the recipe's layers into images.
func finishContainers(out string) error {
	store, err := layout.Write(filepath.Join(out, containersDir), empty.Index)
	if err != nil {
		return err
	}
	layers := filepath.Join(out, "layers")
	list, err := os.ReadFile(filepath.Join(layers, "images"))
	if err != nil {
		return err
	}
	for _, c := range containers(string(list)) {
		img, err := c.assemble(layers)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if err := store.AppendImage(img, layout.WithAnnotations(map[string]string{NameAnnotation: c.name})); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return os.RemoveAll(layers)
}

func (c container) assemble(layers string) (v1.Image, error) {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: "amd64",
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: c.entrypoint, Env: []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}},
	})
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"userland", c.layer} {
		if name == "" {
			continue
		}
		layer, err := tarball.LayerFromFile(filepath.Join(layers, name+".tar"), tarball.WithCompressedCaching)
		if err != nil {
			return nil, err
		}
		if img, err = mutate.AppendLayers(img, layer); err != nil {
			return nil, err
		}
	}
	return img, nil
}
