package flatcar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// signature is a detached OpenPGP signature, which may have several signers.
type signature struct {
	packets []byte
	issuers []uint64
}

// parseSignature takes the binary and the armoured form.
func parseSignature(data []byte) (signature, error) {
	if block, err := armor.Decode(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(block.Body); err != nil {
			return signature{}, err
		}
	}
	s := signature{packets: data}
	packets := packet.NewReader(bytes.NewReader(data))
	for {
		p, err := packets.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return signature{}, err
		}
		if sig, ok := p.(*packet.Signature); ok && sig.IssuerKeyId != nil {
			s.issuers = append(s.issuers, *sig.IssuerKeyId)
		}
	}
	if len(s.issuers) == 0 {
		return signature{}, errors.New("it names no signer")
	}
	return s, nil
}

func (s signature) issuer() string { return fmt.Sprintf("%016X", s.issuers[0]) }

// madeBy reports whether the signature claims to come from one of keys.
func (s signature) madeBy(keys openpgp.EntityList) bool {
	return slices.ContainsFunc(s.issuers, func(id uint64) bool {
		return len(keys.KeysByIdUsage(id, packet.KeyFlagSign)) > 0
	})
}

// verify judges expiry as of the time of signing, or every release would stop
// booting when the subkey that signed it runs out. Revocation counts as of now.
func (s signature) verify(keys openpgp.EntityList, content io.Reader) error {
	// Setting the library's clock back instead would refuse a key whose
	// self-signature was renewed after the release.
	sig, signer, err := openpgp.VerifyDetachedSignature(keys, content, bytes.NewReader(s.packets), nil)
	if !errors.Is(err, pgperrors.ErrKeyExpired) || sig == nil || signer == nil {
		return err
	}
	// The library reports an expired key only once the content has matched and
	// it has found no revocation.
	if sig.SigExpired(time.Now()) {
		return pgperrors.ErrSignatureExpired
	}
	if !validAt(signer, *sig.IssuerKeyId, sig.CreationTime) {
		return fmt.Errorf("key %016X was not valid on %s, when it signed", *sig.IssuerKeyId, sig.CreationTime.UTC().Format(time.DateOnly))
	}
	return nil
}

func validAt(signer *openpgp.Entity, id uint64, at time.Time) bool {
	self, _ := signer.PrimarySelfSignature()
	if self == nil || signer.PrimaryKey.KeyExpired(self, at) {
		return false
	}
	return !slices.ContainsFunc(signer.Subkeys, func(sub openpgp.Subkey) bool {
		return sub.PublicKey.KeyId == id && sub.PublicKey.KeyExpired(sub.Sig, at)
	})
}
