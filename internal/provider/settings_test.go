package provider

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"golang.org/x/crypto/ssh"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
)

var serverToken = "liveboot1." + strings.Repeat("CANARY", 5) + "." + strings.Repeat("0", 64)

// configure returns the summary and detail of each diagnostic.
func configure(t *testing.T, site *recorder, settingsJSON string) output {
	t.Helper()
	resp, err := providerserver.NewProtocol6(site.provider())().ConfigureProvider(t.Context(),
		&tfprotov6.ConfigureProviderRequest{Config: &tfprotov6.DynamicValue{JSON: []byte(settingsJSON)}})
	if err != nil {
		t.Fatal(err)
	}
	out := output{t: t}
	for _, d := range resp.Diagnostics {
		out.text += d.Summary + ": " + d.Detail + "\n"
	}
	return out
}

func TestContradictorySettingsAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		settings, environmentURL string
		want                     []string
	}{
		"standing and external": {settings: `{"boot_server": {"url": "a", "token": "canary", "external": true}}`, want: []string{"Invalid boot_server.external"}},
		"standing and embedded": {
			settings: `{"boot_server": {"url": "a", "directory": "d", "http_port": 80, "proxy_dhcp": false}}`,
			want:     []string{"Invalid boot_server.directory", "Invalid boot_server.http_port", "Invalid boot_server.proxy_dhcp"},
		},
		"external and embedded": {
			settings: `{"boot_server": {"external": true, "address": "192.0.2.1", "ipxe_directory": "d"}}`,
			want:     []string{"Invalid boot_server.address", "Invalid boot_server.ipxe_directory"},
		},
		"a loader for a standing server": {settings: `{"boot_server": {"url": "a", "ipxe_loaders": {}}}`, want: []string{"Invalid boot_server.ipxe_loaders"}},
		"bad loaders": {
			settings: `{"boot_server": {"ipxe_loaders": {"efi": {}, "bios": {"url": "http://u:canary@a/b"}, "uefi-amd64": {"url": "tftp://a/b", "sha256": "abcd"}, "uefi-arm64": null}}}`,
			want: []string{
				"not a kind of firmware", `["bios"].url`, `["bios"].sha256`, `["uefi-amd64"].url`, `["uefi-amd64"].sha256`, `Invalid boot_server.ipxe_loaders["uefi-arm64"]`,
			},
		},
		"environment and external": {settings: `{"boot_server": {"external": true}}`, environmentURL: "a", want: []string{bootserver.EnvURL + " names a standing server"}},
		"no token":                 {settings: `{"boot_server": {"url": "a"}}`, want: []string{"needs its token"}},
		"no server":                {settings: `{"boot_server": {"token": "canary"}}`, want: []string{"no server to use it with"}},
		"bad token":                {settings: `{"boot_server": {"url": "a", "token": "canary"}}`, want: []string{"Invalid boot_server"}},
		"bad address":              {settings: `{"boot_server": {"address": "eth0"}}`, want: []string{"Invalid boot_server.address"}},
		"passphrase alone":         {settings: `{"ssh": {"passphrase": "canary"}}`, want: []string{"Invalid ssh.passphrase"}},
		"bad key":                  {settings: `{"ssh": {"private_key": "canary"}}`, want: []string{"Invalid ssh", "SSH private key"}},
		"bad certificate":          {settings: `{"ssh": {"certificate": "x"}}`, want: []string{"Invalid ssh", "certificate"}},
		"bad bastion key":          {settings: `{"ssh": {"bastion": {"host": "b", "user": "u", "host_key": "x"}}}`, want: []string{"Invalid ssh", "bastion"}},
		"bastion's passphrase alone": {
			settings: `{"ssh": {"bastion": {"host": "b", "user": "u", "host_key": "x", "passphrase": "canary"}}}`, want: []string{"Invalid ssh.bastion.passphrase"},
		},
		"no password": {settings: `{"bmc_credentials": {"a": {"username": "u"}}}`, want: []string{`Invalid bmc_credentials["a"].password`}},
		"null login":  {settings: `{"bmc_credentials": {"a": null}}`, want: []string{`Invalid bmc_credentials["a"]`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(bootserver.EnvURL, test.environmentURL)
			configure(t, newRecorder(), test.settings).has(test.want...).lacks("canary")
		})
	}
}

func TestALoadersURLAndDigestReachTheEmbeddedServer(t *testing.T) {
	t.Chdir(t.TempDir())
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer origin.Close()
	site := newRecorder()
	configure(t, site, `{"boot_server": {"address": "127.0.0.1", "proxy_dhcp": false, "ipxe_loaders": {"bios": {"url": "`+origin.URL+`/a", "sha256": "`+strings.Repeat("AB", 32)+`"}}}}`).lacks(":")
	defer site.config.Boot.Close()
	if err := site.config.Boot.Listen(t.Context()); err == nil || !strings.Contains(err.Error(), "and not "+strings.Repeat("ab", 32)) {
		t.Errorf("got %v", err)
	}
}

func TestSettingsComeFromTheEnvironmentUnlessGiven(t *testing.T) {
	t.Chdir(t.TempDir())
	site := newRecorder()
	check := func(settings string, standing bool, logins map[string]bmc.Credentials) {
		t.Helper()
		configure(t, site, settings).lacks(":")
		if diff := cmp.Diff(logins, site.config.BMCCredentials); diff != "" || site.config.Boot.Standing() != standing {
			t.Errorf("%s: standing is %t; logins (-want +got):\n%s", settings, site.config.Boot.Standing(), diff)
		}
	}
	fromEnvironment, given := bmc.Credentials{Username: "admin", Password: "password"}, bmc.Credentials{Username: "u", Password: "p"}

	t.Setenv(bootserver.EnvToken, serverToken)
	check(`{"bmc_credentials": {"a": {"username": "u", "password": "p"}}}`, false, map[string]bmc.Credentials{"default": fromEnvironment, "a": given})
	t.Setenv(bootserver.EnvURL, "https://boot.example.com:8443")
	check(`{"bmc_credentials": {"default": {"username": "u", "password": "p"}}}`, true, map[string]bmc.Credentials{"default": given})

	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("configuring made %v (%v)", made, err)
	}
}

func TestForceRemovalComesFromTheEnvironmentUnlessGiven(t *testing.T) {
	for _, test := range []struct {
		setting, environment string
		want                 bool
	}{
		{"null", "", false}, {"null", "0", false}, {"null", "false", false}, {"null", "1", true}, {"null", "True\n", true},
		{"true", "", true}, {"false", "1", false}, {"true", "yes", true},
	} {
		t.Setenv(envForceRemoval, test.environment)
		schema := settingsSchema()
		raw, err := tfprotov6.DynamicValue{JSON: []byte(`{"force_removal": ` + test.setting + `}`)}.Unmarshal(schema.Type().TerraformType(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		var resp provider.ConfigureResponse
		newRecorder().provider().Configure(t.Context(), provider.ConfigureRequest{Config: tfsdk.Config{Schema: schema, Raw: raw}}, &resp)
		if got := sessionOf(resp.ResourceData).forceRemoval; got != test.want || resp.Diagnostics.HasError() {
			t.Errorf("%+v gave %t, %v", test, got, resp.Diagnostics)
		}
	}
	t.Setenv(envForceRemoval, "yes")
	configure(t, newRecorder(), "{}").has("Invalid force_removal", `LIVEBOOT_FORCE_REMOVAL is (not shown)`)
}

func TestSecretsComeAsFilesHoldThem(t *testing.T) {
	t.Chdir(t.TempDir())
	// With its spaces, this is the longest password that IPMI carries.
	want := bmc.Credentials{Username: "admin", Password: " twenty bytes long! "}
	file, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte(want.Password))
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"%s", "%s\n", "%s\n \n\n", "\ufeff%s\r\n"} {
		text := func(s string) []byte {
			quoted, _ := json.Marshal(fmt.Sprintf(saved, s))
			return quoted
		}
		t.Setenv(envBMCUsername, fmt.Sprintf(saved, want.Username))
		t.Setenv(envBMCPassword, fmt.Sprintf(saved, want.Password))
		site := newRecorder()
		configure(t, site, fmt.Sprintf(`{"bmc_credentials": {"a": {"username": %s, "password": %s}}, "ssh": {"private_key": %s, "passphrase": %[2]s}, "boot_server": {"url": "a", "token": %[4]s}}`,
			text(want.Username), text(want.Password), text(string(pem.EncodeToMemory(file))), text(serverToken))).lacks(":")
		if diff := cmp.Diff(map[string]bmc.Credentials{"a": want, "default": want}, site.config.BMCCredentials); diff != "" {
			t.Errorf("%q (-want +got):\n%s", saved, diff)
		}
	}
	configure(t, newRecorder(), `{"bmc_credentials": {"a": {"username": "u", "password": "canary\ncanary"}}}`).has("more than one line").lacks("canary")
}
