package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// kernelSyntax has a meaning to iPXE or to the kernel's own parser.
var kernelSyntax = []string{"${", "||", "&&", ";", "#", `\`, `"`, "'", "`"}

// ownedKernelArgs maps each argument that the user may not give to the reason.
var ownedKernelArgs = map[string]string{
	"initrd":                       "the boot server names the initrd",
	"ignition.config.url":          "the boot server names the Ignition config; add to it with ignition_snippets",
	"flatcar.config.url":           "the boot server names the Ignition config; add to it with ignition_snippets",
	"coreos.config.url":            "the boot server names the Ignition config; add to it with ignition_snippets",
	"flatcar.first_boot":           "Ignition must run at every live boot",
	"coreos.first_boot":            "Ignition must run at every live boot",
	"ignition.firstboot":           "Ignition must run at every live boot",
	"systemd.condition_first_boot": "units are enabled only on a first boot",
	"systemd.machine_id":           "the machine id follows from the cluster and the node's name",
	"systemd.hostname":             "the host name is the node's name",
	"root":                         "a live node's root is in RAM",
}

// ParseKernelArg takes one argument for the kernel's command line.
func ParseKernelArg(s string) (string, error) {
	arg := word(s)
	switch {
	case arg == "":
		return arg, errors.New("a kernel argument is empty; remove it")
	case strings.ContainsFunc(arg, func(r rune) bool { return r <= ' ' || r > '~' }):
		return arg, fmt.Errorf("kernel argument %q holds white space or a character outside ASCII; give each argument as an element of its own", s)
	case arg[0] == '-' || arg[0] == '=':
		return arg, fmt.Errorf("kernel argument %q does not start with a name; write it as name or name=value", s)
	}
	for _, syntax := range kernelSyntax {
		if strings.Contains(arg, syntax) {
			return arg, fmt.Errorf("kernel argument %q holds %s, which iPXE or the kernel would take as syntax; remove it", s, syntax)
		}
	}
	name, value, _ := strings.Cut(arg, "=")
	// Hyphens and underscores in a name are the same to the kernel and systemd.
	if reason, ok := ownedKernelArgs[strings.ReplaceAll(name, "-", "_")]; ok {
		return arg, fmt.Errorf("kernel argument %s cannot be set: %s", name, reason)
	}
	if name == "ip" && asksForDHCP(value) {
		return arg, fmt.Errorf("kernel argument %q would change the DHCP client id, and with it the address; remove it, since DHCP is the default", s)
	}
	return arg, nil
}

// asksForDHCP knows the three forms of ip=: METHOD, LINK:METHOD, and the long
// one, whose seventh field is the method.
func asksForDHCP(value string) bool {
	fields := strings.Split(value, ":")
	method := fields[min(len(fields), 2)-1]
	if len(fields) >= 7 {
		method = fields[6]
	}
	return slices.ContainsFunc(strings.Split(method, ","), func(m string) bool {
		return m == "dhcp" || m == "on" || m == "any"
	})
}

// ParseKernelArgs parses each argument, and checks their total length.
func ParseKernelArgs(list []string) ([]string, error) {
	var args []string
	var problems []error
	for _, s := range list {
		arg, err := ParseKernelArg(s)
		args, problems = append(args, arg), append(problems, err)
	}
	problems = append(problems, checkSize("the line of kernel arguments", len(strings.Join(args, " ")), MaxKernelArgsBytes))
	return args, errors.Join(problems...)
}
