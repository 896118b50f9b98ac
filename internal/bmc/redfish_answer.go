package bmc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/stmcginnis/gofish/common"
)

// answer is a whole HTTP response.
type answer struct {
	request request
	status  int
	header  http.Header
	body    []byte
	// secrets are kept out of errors, since firmware repeats values that it dislikes.
	secrets []string
}

func (a answer) err() error {
	switch {
	case a.status/100 == 2:
		return nil
	case a.status/100 == 3:
		return fmt.Errorf("it redirects %s to %q, which is not followed; if that is the BMC, put its host in bmc.url", a.request, a.printable(a.header.Get("Location")))
	case a.says("PasswordChangeRequired"):
		return fmt.Errorf("%w: the account's password must be changed first, as one from the factory often must; change it on the BMC, and in bmc_credentials", ErrLogin)
	case a.status == http.StatusUnauthorized:
		return fmt.Errorf("%w: the user name or the password is wrong, or the account is locked or may not use Redfish (%s); %s", ErrLogin, a.reason(), checkLogin)
	case a.status == http.StatusForbidden:
		return fmt.Errorf("%w: the account lacks the privilege to %s (%s); make it an operator or an administrator", ErrLogin, a.request, a.reason())
	case a.says("UnableToModifyDuringSystemPOST"):
		return refusal{fmt.Errorf("%w (%s); switch the machine off, and apply again", errSelfTest, a.reason())}
	}
	return refusal{fmt.Errorf("%s was refused (%s)", a.request, a.reason())}
}

// later reports whether the same request may do better after a wait.
func (a answer) later() bool {
	return a.status == http.StatusServiceUnavailable || a.status == http.StatusTooManyRequests || a.outOfSessions() || a.unsettled() ||
		a.status/100 == 5 && a.status != http.StatusNotImplemented && a.request.method == http.MethodGet
}

// outOfSessions goes by the message, since firmware differs in the status.
func (a answer) outOfSessions() bool {
	return a.says("SessionLimitExceeded", "CreateLimitReachedForResource")
}

// unsettled is what iDRAC and iLO say of a setting that comes too soon after
// another change. Of a reset, iLO's message may mean that it is needless.
func (a answer) unsettled() bool {
	return a.request.method == http.MethodPatch && a.says("SYS518", "InvalidOperationForSystemState")
}

// says reports whether a failure has one of these messages, from any registry.
func (a answer) says(keys ...string) bool {
	return a.status >= 400 && slices.ContainsFunc(a.messages(), func(m common.ErrExtendedInfo) bool {
		return slices.Contains(keys, m.MessageID[strings.LastIndex(m.MessageID, ".")+1:])
	})
}

func (a answer) busyError() error {
	if a.outOfSessions() {
		return fmt.Errorf("%w: all of its sessions are in use; close other clients, or wait for theirs to expire", errBusy)
	}
	return fmt.Errorf("%w for %s (%s); try again later, or restart the BMC", errBusy, a.request, a.reason())
}

func (a answer) messages() []common.ErrExtendedInfo {
	var body struct{ Error common.Error }
	_ = json.Unmarshal(a.body, &body) // what does fit is still worth having
	if len(body.Error.ExtendedInfos) > 0 {
		return body.Error.ExtendedInfos
	}
	return []common.ErrExtendedInfo{{MessageID: body.Error.Code, Message: body.Error.Message}}
}

// reason is the status, and the BMC's own words if it has any.
func (a answer) reason() string {
	words := []string{fmt.Sprint(a.status, " ", http.StatusText(a.status))}
	for _, m := range a.messages() {
		if text := cmp.Or(m.Message, m.MessageID); text != "" {
			words = append(words, strings.TrimSuffix(text, "."))
		}
	}
	return a.printable(strings.Join(words, ": "))
}

func (a answer) printable(text string) string {
	for _, secret := range a.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return oneLine(text)
}

// oneLine makes a BMC's text fit for a terminal.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.300s", strings.Join(words, " "))
}

func (a answer) failedPrecondition() bool {
	return a.status == http.StatusPreconditionFailed || a.status == http.StatusPreconditionRequired
}

// tags lists the If-Match values that some firmware wants, the correct one
// first. Web servers in front of it mark an ETag as weak or compressed, which it
// then does not recognise; and some takes only no header, or only a wildcard.
func (a answer) tags() []string {
	var body struct {
		ETag string `json:"@odata.etag"`
	}
	_ = json.Unmarshal(a.body, &body) // it is optional
	header := cmp.Or(a.header.Get("ETag"), body.ETag)
	plain := strings.Replace(header, "-gzip", "", 1)
	var tags []string
	for _, tag := range []string{header, plain, strings.TrimPrefix(plain, "W/"), body.ETag, "", "*"} {
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}
