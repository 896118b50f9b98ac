package bootserver

import (
	"context"
	"errors"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
)

// Asset is a file that a running node needs. Exactly one field is set.
type Asset struct {
	Extension *flatcar.Extension `json:"extension,omitempty"`
	DiskImage *flatcar.Release   `json:"disk_image,omitempty"`
}

// Download is where to fetch a file, and what it must hash to.
type Download struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// fetch returns the verified file and its URL at the origin.
func (a Asset) fetch(ctx context.Context, cache *flatcar.Cache) (file flatcar.File, origin string, err error) {
	switch {
	case (a.Extension == nil) == (a.DiskImage == nil):
		return file, "", errors.New("an asset is either an extension or a disk image")
	case a.Extension != nil:
		located, err := cache.Locate(ctx, *a.Extension)
		if err == nil {
			file, err = cache.Extension(ctx, located)
		}
		return file, located.URL(), err
	}
	file, err = cache.OSFile(ctx, *a.DiskImage, flatcar.DiskImageFile)
	return file, a.DiskImage.URL(flatcar.DiskImageFile), err
}
