//go:build linux

package image

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	signingKeyFile = "signing-key.asc"
	plainInitrd    = "release/flatcar_production_pxe_image.cpio"
	privateKeyFile = "private-key.gpg"
)

// finishRelease compresses the initrd, and signs every file with a new key.
func finishRelease(out string) error {
	if err := wrapInGzip(filepath.Join(out, plainInitrd)); err != nil {
		return err
	}
	if err := makeKey(out); err != nil {
		return err
	}
	return signRelease(out, out)
}

// finishOther is finishRelease for another version, with the first one's key.
func finishOther(keyDir, out string) error {
	if err := wrapInGzip(filepath.Join(out, plainInitrd)); err != nil {
		return err
	}
	return signRelease(keyDir, out)
}

func finishLater(keyDir, out string) error {
	return errors.Join(finishOther(keyDir, filepath.Join(out, NextOSVersion)), finishOther(keyDir, filepath.Join(out, BrokenOSVersion)))
}

func readKey(dir string) (*openpgp.Entity, error) {
	private, err := os.ReadFile(filepath.Join(dir, privateKeyFile))
	if err != nil {
		return nil, err
	}
	return openpgp.ReadEntity(packet.NewReader(bytes.NewReader(private)))
}

func signRelease(keyDir, out string) error {
	key, err := readKey(keyDir)
	if err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(out, "release/*"))
	for _, file := range files {
		err = errors.Join(err, sign(key, file))
	}
	return err
}

// signPackages signs the repository with a new key, which it puts beside the signature.
func signPackages(out string) error {
	if err := makeKey(out); err != nil {
		return err
	}
	key, err := readKey(out)
	if err != nil {
		return err
	}
	dir := filepath.Join(out, fmt.Sprintf("packages/v1.%d/deb", spec.Minor(KubernetesVersion)))
	release, err := os.ReadFile(filepath.Join(dir, "Release"))
	if err != nil {
		return err
	}
	var signature bytes.Buffer
	return errors.Join(
		openpgp.ArmoredDetachSign(&signature, key, bytes.NewReader(release), nil),
		os.WriteFile(filepath.Join(dir, "Release.gpg"), signature.Bytes(), 0o644),
		os.Rename(filepath.Join(out, signingKeyFile), filepath.Join(dir, "Release.key")),
	)
}

func makeKey(out string) error {
	key, err := openpgp.NewEntity("liveboot lab", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return err
	}
	var private bytes.Buffer
	if err := key.SerializePrivate(&private, nil); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(out, privateKeyFile), private.Bytes(), 0o600); err != nil {
		return err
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
