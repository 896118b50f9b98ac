package bootserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
)

// ParseLoaderURL never repeats its input, which might hold a secret.
func ParseLoaderURL(s string) (string, error) {
	s = strings.TrimSpace(s)
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errors.New("a loader's URL must be http or https; write it like https://mirror.example.com/undionly.kpxe")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("the loader's URL holds a login, a query or a fragment; it is logged, so use one that needs none")
	}
	return s, nil
}

// ParseSHA256 returns a digest in lower case.
func ParseSHA256(s string) (string, error) {
	sum, err := hex.DecodeString(strings.TrimSpace(s))
	if err != nil || len(sum) != sha256.Size {
		return "", errors.New("a SHA-256 digest is 64 hexadecimal digits; give what sha256sum prints for the file")
	}
	return hex.EncodeToString(sum), nil
}

// fetchLoaders needs no network for those that are in the cache.
func (l *local) fetchLoaders(ctx context.Context) (map[netboot.Firmware][]byte, error) {
	loaders := map[netboot.Firmware][]byte{}
	for _, firmware := range slices.Sorted(maps.Keys(l.loaders)) {
		source := l.loaders[firmware]
		file, err := l.cache.Pinned(ctx, source.URL, "ipxe-"+string(firmware), source.SHA256)
		if err == nil {
			loaders[firmware], err = os.ReadFile(file.Path)
		}
		if err != nil {
			return nil, fmt.Errorf("the iPXE loader for %s: %w", firmware, err)
		}
	}
	return loaders, nil
}
