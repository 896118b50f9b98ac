package nodeapi

import (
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
type Validity struct{ From, Until time.Time }

// UnmarshalText reads PEM. A damaged certificate counts as none, which a renewal mends.
func (v *Validity) UnmarshalText(text []byte) error {
	certificates, _ := cert.ParseCertsPEM(text)
	for _, c := range certificates {
		if v.Until.IsZero() || c.NotAfter.Before(v.Until) {
			*v = Validity{From: c.NotBefore, Until: c.NotAfter}
		}
	}
	return nil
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
