package bootserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot/limit"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
)

// downloadTimeout bounds a call that fetches images.
const downloadTimeout = 2 * time.Hour

type api struct {
	mux   *http.ServeMux
	token token
	log   *slog.Logger
}

// newAPI takes a log that strangers cannot flood.
func newAPI(l *local, t token, log *slog.Logger) http.Handler {
	a := api{mux: http.NewServeMux(), token: t, log: log}
	a.mux.HandleFunc("GET /healthz", l.server.Health)
	a.mux.Handle("GET /metrics", l.server.Metrics())

	command(a, opPublish, l.Publish)
	command(a, opWithdraw, func(ctx context.Context, k entryKey) error { return l.Withdraw(ctx, k.MAC, k.Generation) })
	query(a, opEntry, func(ctx context.Context, k entryKey) (inventory.Entry, error) { return l.Entry(ctx, k.MAC) })
	query(a, opProgress, func(ctx context.Context, k entryKey) (netboot.Progress, error) { return l.Progress(ctx, k.MAC) })
	command(a, opNote, func(ctx context.Context, r noteRequest) error { return l.Note(ctx, r.MAC, r.Step) })
	query(a, opReport, func(ctx context.Context, _ nothing) (status.Report, error) { return l.server.Report(ctx) })
	query(a, opOffer, func(ctx context.Context, r offerRequest) (Download, error) {
		return l.Offer(ctx, r.Asset, r.NodeAddress)
	})

	command(a, opSetPin, l.SetPin)
	query(a, opPin, func(ctx context.Context, k pinKey) (inventory.Pin, error) { return l.Pin(ctx, k.ClusterID, k.Address) })
	command(a, opDropPin, func(ctx context.Context, k pinKey) error { return l.DropPin(ctx, k.ClusterID, k.Address) })

	command(a, opGrantPermit, func(ctx context.Context, k permitKey) error { return l.GrantPermit(ctx, k.ClusterID) })
	command(a, opClaimPermit, func(ctx context.Context, k permitKey) error { return l.ClaimPermit(ctx, k.ClusterID, k.MAC) })
	query(a, opHasPermit, func(ctx context.Context, k permitKey) (bool, error) { return l.HasPermit(ctx, k.ClusterID) })
	command(a, opDropPermit, func(ctx context.Context, k permitKey) error { return l.DropPermit(ctx, k.ClusterID) })
	return l.server.Metrics().Count(netboot.ViaAPI, a.mux)
}

func command[In any](a api, op operation[In, nothing], do func(context.Context, In) error) {
	query(a, op, func(ctx context.Context, in In) (nothing, error) { return nothing{}, do(ctx, in) })
}

// query is the only way to add an operation, so none can lack the token check.
func query[In, Out any](a api, op operation[In, Out], do func(context.Context, In) (Out, error)) {
	a.mux.HandleFunc("POST "+op.path, func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		log := a.log.With("path", op.path, "client", r.RemoteAddr)
		if secret, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); !ok || !a.token.accepts(secret) {
			log.WarnContext(ctx, "refused an API call with a wrong token")
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "the token is wrong: use the content of the file named token in the server's directory")
			return
		}

		var in In
		if code, err := decode(w, r, &in); err != nil {
			refuse(w, code, err.Error())
			return
		}
		if op.downloads {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, downloadTimeout)
			defer cancel()
		}
		out, err := do(ctx, in)
		if err != nil {
			code, f := failureOf(err)
			if f.Code == "" {
				log.ErrorContext(ctx, "an API call failed", "error", err)
			}
			respond(w, code, f)
			return
		}
		log.DebugContext(ctx, "answered an API call")
		respond(w, http.StatusOK, out)
	})
}

func decode[In any](w http.ResponseWriter, r *http.Request, in *In) (code int, err error) {
	body, err := limit.ReadBody(w, r, maxBodyBytes)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over the limit of %d bytes", maxBodyBytes)
	}
	if err != nil {
		return http.StatusRequestTimeout, fmt.Errorf("the request did not arrive whole (%w): check the network, and try again", err)
	}
	// A field that this server would drop means that the provider is newer.
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(in); err != nil {
		return http.StatusBadRequest, fmt.Errorf("the request cannot be read (%w): run the same version of liveboot on both sides", err)
	}
	return http.StatusOK, nil
}

// refuse hangs up, and so does not wait for the rest of the request.
func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Connection", "close")
	respond(w, code, failure{Message: message})
}

func respond[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// An error means that the client has gone, and there is nobody to tell.
	_ = json.NewEncoder(w).Encode(body)
}
