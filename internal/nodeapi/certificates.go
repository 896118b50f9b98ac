package nodeapi

import (
	"encoding/json"
	"time"

	"k8s.io/client-go/util/cert"
)

// Certificates are those that kubeadm and the kubelet keep, apart from the CAs.
type Certificates struct {
	ControlPlane Validity `json:"control_plane"`
	// Kubelet is the one with which the kubelet logs in to the API.
	Kubelet Validity `json:"kubelet"`
}

// Validity is that of the certificate which expires first. It is zero if there is none.
type Validity struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Add reads PEM. A damaged certificate counts as none, which a renewal mends.
func (v *Validity) Add(text []byte) {
	certificates, _ := cert.ParseCertsPEM(text)
	for _, c := range certificates {
		if v.Until.IsZero() || c.NotAfter.Before(v.Until) {
			*v = Validity{From: c.NotBefore, Until: c.NotAfter}
		}
	}
}

// UnmarshalJSON also reads the certificates themselves, which a node of the first release prints.
func (v *Validity) UnmarshalJSON(text []byte) error {
	var certificates string
	if json.Unmarshal(text, &certificates) == nil {
		v.Add([]byte(certificates))
		return nil
	}
	type plain Validity
	return json.Unmarshal(text, (*plain)(v))
}

// EndsWithin is also true if it has ended.
func (v Validity) EndsWithin(d time.Duration) bool { return time.Until(v.Until) <= d }

// Expiry returns when the first of them expires, or zero if there is none.
func (c Certificates) Expiry() time.Time {
	if end := c.ControlPlane.Until; !end.IsZero() && (c.Kubelet.Until.IsZero() || end.Before(c.Kubelet.Until)) {
		return end
	}
	return c.Kubelet.Until
}
