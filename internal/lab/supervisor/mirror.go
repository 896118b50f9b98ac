//go:build linux

package supervisor

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
)

// startMirror serves the OS, the extensions and the container images.
func startMirror(ctx context.Context, images image.Set, realFlatcar bool, log *slog.Logger) error {
	const release, former = "/flatcar/amd64-usr/" + image.OSVersion + "/", "/flatcar/amd64-usr/" + image.FormerOSVersion + "/"
	mux := http.NewServeMux()
	serve := func(pattern, prefix, dir string) {
		mux.Handle(pattern, http.StripPrefix(prefix, http.FileServer(http.Dir(dir))))
	}
	serve("/extensions/", "/extensions/", images.Extensions)
	if realFlatcar {
		passOn(mux)
	} else {
		serve(release, release, images.Release)
	}
	serve("/public/", "/public/", lab.PublicDir)
	if images.Cloud != "" {
		serve("/packages/", "/", images.Cloud)
	}
	if images.Puppet != "" {
		serve("/extensions/puppet/", "/extensions/", images.Puppet)
		serve("/extensions/puppet-v"+image.PuppetVersion+"-x86-64.raw", "/extensions/", images.Puppet)
	}
	if images.LaterReleases != "" {
		for _, version := range []string{image.NextOSVersion, image.BrokenOSVersion} {
			prefix := "/flatcar/amd64-usr/" + version + "/"
			serve(prefix, prefix, filepath.Join(images.LaterReleases, version, "release"))
		}
	}
	if images.FormerRelease != "" {
		serve(former, former, images.FormerRelease)
	}
	for prefix, dir := range map[string]string{release: images.DiskImage, former: images.FormerDiskImage} {
		if dir != "" {
			serve(prefix+flatcar.DiskImageFile, prefix, dir)
			serve(prefix+flatcar.DiskImageFile+".sig", prefix, dir)
		}
	}
	mux.Handle("/v2/", registry.New(
		registry.WithBlobHandler(registry.NewDiskBlobHandler(filepath.Join(images.Containers, "blobs"))),
		registry.Logger(slog.NewLogLogger(log.Handler(), slog.LevelDebug)),
	))

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":80")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { log.Error("the mirror stopped", "error", server.Serve(listener)) }()
	return tagImages(ctx, images.Containers)
}

// tagImages gives the registry the manifests. It has the blobs already.
func tagImages(ctx context.Context, dir string) error {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	for _, entry := range manifest.Manifests {
		img, err := index.Image(entry.Digest)
		if err != nil {
			return err
		}
		tag, err := name.NewTag(lab.OperatorAddress+":80/"+entry.Annotations[image.NameAnnotation], name.Insecure)
		if err != nil {
			return err
		}
		if err := remote.Put(tag, img, remote.WithContext(ctx), remote.WithTransport(&http.Transport{})); err != nil {
			return err
		}
	}
	return nil
}
