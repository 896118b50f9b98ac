package flatcar

import (
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func TestAnArmouredSignatureIsAccepted(t *testing.T) {
	s := newSite(t)
	s.put(kernelPath+".sig", []byte(armoured(t, openpgp.SignatureType, s.signer.sign(t, kernel, day))))
	s.wantKernel(t)
}

func TestABadSignatureLeavesNothingAndIsMendedWithTheMirror(t *testing.T) {
	s := newSite(t)
	s.put(kernelPath, []byte("something else"))
	s.wantFailure(t, "signature of "+s.URL+kernelPath+" is bad", "discarded")
	wantNothingKept(t, s.cache)
	s.put(kernelPath, kernel)
	s.wantKernel(t)
}

func TestAnUnusableSignatureOrKeyFailsBeforeTheDownload(t *testing.T) {
	for finding, spoil := range map[string]func(*site){
		"not an OpenPGP signature":          func(s *site) { s.put(kernelPath+".sig", []byte("<html>Sign in</html>")) },
		"names no signer":                   func(s *site) { s.put(kernelPath+".sig", nil) },
		"not in os_signing_key":             func(s *site) { s.release.SigningKey = newSigner(t, 0).public(t) },
		"os_signing_key is not an armoured": func(s *site) { s.release.SigningKey = "key.asc" },
	} {
		s := newSite(t)
		spoil(s)
		s.wantFailure(t, finding)
		s.wantRequests(t, kernelPath)
	}
}

func TestSigningKeyMayHoldSeveralKeysAndCRLF(t *testing.T) {
	s := newSite(t)
	s.release.SigningKey = strings.ReplaceAll("\n"+newSigner(t, 0).public(t)+s.release.SigningKey, "\n", "\r\n")
	s.wantKernel(t)
}

func TestExpiryIsJudgedAtTheTimeOfSigning(t *testing.T) {
	renew := func(k signer) {
		sub := k.subkey()
		sub.Sig.CreationTime = time.Now().Add(-60 * day)
		must(t, sub.Sig.SignKey(sub.PublicKey, k.PrivateKey, nil))
	}
	revoke := func(k signer) { must(t, k.RevokeSubkey(k.subkey(), packet.KeyCompromised, "", ago(day))) }
	for name, tc := range map[string]struct {
		age     time.Duration
		signed  []byte
		later   func(signer)
		finding string
	}{
		"signed while valid":            {age: 70 * day, signed: kernel},
		"binding renewed after signing": {age: 70 * day, signed: kernel, later: renew},
		"signed after expiry":           {age: 30 * day, signed: kernel, finding: "was not valid on"},
		"signed before the key existed": {age: 200 * day, signed: kernel, finding: "was not valid on"},
		"other content":                 {age: 70 * day, signed: []byte("other"), finding: "is bad"},
		"revoked since":                 {age: 70 * day, signed: kernel, later: revoke, finding: "revoked"},
	} {
		t.Run(name, func(t *testing.T) {
			s, key := newSite(t), newSigner(t, 50*day)
			s.put(kernelPath+".sig", key.sign(t, tc.signed, tc.age))
			if tc.later != nil {
				tc.later(key)
			}
			s.release.SigningKey = key.public(t)
			if tc.finding == "" {
				s.wantKernel(t)
				return
			}
			s.wantFailure(t, tc.finding)
			wantNothingKept(t, s.cache)
		})
	}
}

func TestThePublishedKeyComesFromTheMirrorFirst(t *testing.T) {
	s := newSite(t)
	s.release.SigningKey = ""
	s.put(keyPath, []byte(s.signer.public(t)))
	s.wantKernel(t)
	s.wantRequests(t, "/upstream"+keyPath)
}

func TestThePublishedKeyComesFromUpstreamIfTheMirrorsIsMissingOrStale(t *testing.T) {
	for _, stale := range []bool{false, true} {
		s := newSite(t)
		s.release.SigningKey = ""
		if stale {
			s.put(keyPath, []byte(s.signer.public(t)))
		}
		must(t, s.signer.AddSigningSubkey(ago(2*day)))
		s.put(kernelPath+".sig", s.signer.sign(t, kernel, day))
		s.put("/upstream"+keyPath, []byte(s.signer.public(t)))
		s.wantKernel(t)
	}
}

func TestOnlyTheKeyWithThePinnedFingerprintIsTrusted(t *testing.T) {
	s, other := newSite(t), newSigner(t, 0)
	s.release.SigningKey = ""
	s.put(kernelPath+".sig", other.sign(t, kernel, day))

	s.put(keyPath, []byte(other.public(t)))
	s.wantFailure(t, "does not hold the key", s.cache.key.fingerprint, "os_signing_key")
	s.put(keyPath, []byte(s.signer.public(t)+other.public(t)))
	s.wantFailure(t, "not part of Flatcar's key")
	wantNothingKept(t, s.cache)
}
