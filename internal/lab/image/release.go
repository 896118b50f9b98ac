//go:build linux

package image

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const signingKeyFile = "signing-key.asc"

// finishRelease compresses the initrd and signs every file with a key that is
// then thrown away.
func finishRelease(out string) error {
	release := filepath.Join(out, "release")
	if err := wrapInGzip(filepath.Join(release, "flatcar_production_pxe_image.cpio")); err != nil {
		return err
	}
	key, err := openpgp.NewEntity("liveboot lab", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return err
	}
	files, err := os.ReadDir(release)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := sign(key, filepath.Join(release, file.Name())); err != nil {
			return err
		}
	}

	var public bytes.Buffer
	encoder, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(key.Serialize(encoder), encoder.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, signingKeyFile), public.Bytes(), 0o644)
}

// wrapInGzip stores the file without compressing it: it holds a squashfs, and
// an emulated processor takes long to inflate anything.
func wrapInGzip(path string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	defer plain.Close()
	packed, err := os.Create(path + ".gz")
	if err != nil {
		return err
	}
	writer, _ := gzip.NewWriterLevel(packed, gzip.NoCompression) // fails only on a bad level
	_, err = io.Copy(writer, plain)
	return errors.Join(err, writer.Close(), packed.Close(), os.Remove(path))
}

func sign(key *openpgp.Entity, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var signature bytes.Buffer
	if err := openpgp.DetachSign(&signature, key, file, nil); err != nil {
		return err
	}
	return os.WriteFile(path+".sig", signature.Bytes(), 0o644)
}
