//go:build linux

package serving

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
)

// cacheImage takes the image into liveboot's cache from a signed mirror, as a
// release's initrd. nginx gets a link to that very file.
func (s *site) cacheImage(ctx context.Context) error {
	key, signature, err := sign(s.image)
	if err != nil {
		return err
	}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := s.image
		if path.Ext(r.URL.Path) == ".sig" {
			content = signature
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	defer mirror.Close()
	s.release = flatcar.Release{Channel: "stable", Version: "4593.2.5", Architecture: "amd64", Mirror: mirror.URL, SigningKey: key}
	file, err := flatcar.NewCache(filepath.Join(s.inventory(usual), "cache"), nil).OSFile(ctx, s.release, flatcar.InitrdFile)
	if err != nil {
		return err
	}
	return errors.Join(os.Mkdir(s.path("www"), 0o755), os.Link(file.Path, s.path("www", "image")))
}

func sign(content []byte) (key string, signature []byte, err error) {
	signer, err := openpgp.NewEntity("bench", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return "", nil, err
	}
	var public strings.Builder
	armoured, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	if err != nil {
		return "", nil, err
	}
	var detached bytes.Buffer
	err = errors.Join(signer.Serialize(armoured), armoured.Close(), openpgp.DetachSign(&detached, signer, bytes.NewReader(content), nil))
	return public.String(), detached.Bytes(), err
}
