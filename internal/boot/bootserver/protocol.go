package bootserver

import (
	"errors"
	"net/http"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// maxBodyBytes holds the largest entry, whose Ignition config is in base64.
const maxBodyBytes = 2 * inventory.MaxIgnitionBytes

// operation is one call of the API: a POST of In, answered with Out or a
// failure, all as JSON. Every one of them is safe to repeat.
type operation[In, Out any] struct {
	path string
	// downloads marks a call that may take as long as the origin does.
	downloads bool
}

var (
	opPublish     = operation[inventory.Entry, nothing]{path: "/v1/publish", downloads: true}
	opOffer       = operation[offerRequest, Download]{path: "/v1/offer", downloads: true}
	opEntry       = operation[entryKey, inventory.Entry]{path: "/v1/entry"}
	opWithdraw    = operation[entryKey, nothing]{path: "/v1/withdraw"}
	opProgress    = operation[entryKey, netboot.Progress]{path: "/v1/progress"}
	opNote        = operation[noteRequest, nothing]{path: "/v1/note"}
	opReport      = operation[nothing, status.Report]{path: "/v1/report"}
	opSetPin      = operation[inventory.Pin, nothing]{path: "/v1/set-pin"}
	opPin         = operation[pinKey, inventory.Pin]{path: "/v1/pin"}
	opDropPin     = operation[pinKey, nothing]{path: "/v1/drop-pin"}
	opGrantPermit = operation[permitKey, nothing]{path: "/v1/grant-permit"}
	opClaimPermit = operation[permitKey, nothing]{path: "/v1/claim-permit"}
	opHasPermit   = operation[permitKey, bool]{path: "/v1/has-permit"}
	opDropPermit  = operation[permitKey, nothing]{path: "/v1/drop-permit"}
)

type nothing struct{}

type offerRequest struct {
	Asset       Asset  `json:"asset"`
	NodeAddress string `json:"node_address"`
}

type noteRequest struct {
	MAC  spec.MAC `json:"mac"`
	Step string   `json:"step"`
}

type entryKey struct {
	MAC        spec.MAC `json:"mac"`
	Generation string   `json:"generation,omitempty"`
}

type pinKey struct {
	ClusterID string `json:"cluster_id"`
	Address   string `json:"address"`
}

type permitKey struct {
	ClusterID string   `json:"cluster_id"`
	MAC       spec.MAC `json:"mac,omitempty"`
}

// failure is an error on the wire. Its code carries the meaning, never the
// status: a 404 from a server of another version is not a missing entry.
type failure struct {
	Code    string   `json:"code,omitempty"`
	Message string   `json:"message"`
	MAC     spec.MAC `json:"mac,omitempty"`
}

const (
	codeNotFound    = "not_found"
	codeNoPermit    = "no_permit"
	codePermitTaken = "permit_taken"
)

func failureOf(err error) (code int, f failure) {
	f.Message = err.Error()
	taken, isTaken := errors.AsType[*inventory.PermitTakenError](err)
	switch {
	case isTaken:
		f.Code, f.MAC = codePermitTaken, taken.MAC
		return http.StatusConflict, f
	case errors.Is(err, inventory.ErrNoPermit):
		f.Code = codeNoPermit
		return http.StatusConflict, f
	case errors.Is(err, inventory.ErrNotFound):
		f.Code = codeNotFound
		return http.StatusNotFound, f
	}
	return http.StatusInternalServerError, f
}

func (f failure) Error() string { return f.Message }

func (f failure) Unwrap() error {
	switch f.Code {
	case codeNotFound:
		return inventory.ErrNotFound
	case codeNoPermit:
		return inventory.ErrNoPermit
	case codePermitTaken:
		return &inventory.PermitTakenError{MAC: f.MAC}
	}
	return nil
}
