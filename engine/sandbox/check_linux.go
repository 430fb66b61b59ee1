package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"sluice/engine/sandbox/enter"
)

// Check says why steps cannot be confined here, or returns nil. In the user's own checkout, that takes namespaces too.
func Check(inPlace bool) error {
	switch {
	case !enter.IsSupported():
		return errors.New("the sandbox needs an amd64 or arm64 processor")
	case abi() < abiTruncate:
		return errors.New("the sandbox needs Linux 6.2 or later, with Landlock turned on")
	case inPlace && probeNamespaces() != nil:
		return fmt.Errorf("a sandbox in the checkout itself needs namespaces: %w", probeNamespaces())
	default:
		return nil
	}
}

// CheckNamespaces says why the sandbox cannot use namespaces here, or returns nil. Without them it cannot limit the network to some hosts.
func CheckNamespaces() error {
	if err := Check(false); err != nil {
		return err
	}
	return probeNamespaces()
}

// probeNamespaces builds a small sandbox. Making the namespaces proves nothing: AppArmor can allow that, and then deny their use.
var probeNamespaces = sync.OnceValue(func() error {
	var output bytes.Buffer
	cmd := &exec.Cmd{Stderr: &output, SysProcAttr: newNamespaces(true)}
	rules, err := (&Sandbox{}).pathRules()
	if err != nil {
		return err
	}
	defer rules.Close()
	orders, err := ordersFile([]enter.Order{
		{Kind: enter.Loopback},
		{Kind: enter.NewRoot, Text: "/"},
		{Kind: enter.Processes, Text: "/proc"},
		{Kind: enter.SealRoot, Text: "/"},
	})
	if err != nil {
		return err
	}
	defer orders.Close()
	redirect(cmd, orders, rules)
	if err := cmd.Run(); err != nil {
		said := strings.TrimSpace(strings.TrimPrefix(output.String(), "sluice: "))
		return errors.New(cmp.Or(said, "making namespaces: "+cmp.Or(errors.Unwrap(err), err).Error()))
	}
	return nil
})

// Describe says what the sandbox stands on.
func Describe() string {
	text := fmt.Sprint("Landlock ", abi())
	if probeNamespaces() == nil {
		return "namespaces and " + text
	}
	text += " alone"
	if abi() < abiUnixSockets {
		text += ", so steps in it get no Unix sockets"
	}
	if abi() < abiScopes {
		text += " and can signal other processes"
	}
	return text
}

// Remedy says how to let the sandbox use namespaces on a machine where it cannot.
func Remedy() string {
	isSet := func(name, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + name) // Each of these exists only in some kernels.
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case isSet("user/max_user_namespaces", "0"):
		return "run sudo sysctl user.max_user_namespaces=15000, and keep that setting in /etc/sysctl.d"
	case isSet("kernel/unprivileged_userns_clone", "0"):
		return "run sudo sysctl kernel.unprivileged_userns_clone=1, and keep that setting in /etc/sysctl.d"
	case isSet("kernel/apparmor_restrict_unprivileged_userns", "1"):
		program, _ := os.Executable() // It is known on Linux.
		profile := fmt.Sprintf("abi <abi/4.0>, profile sluice %q flags=(unconfined) { userns, }", program)
		return "give Sluice an AppArmor profile: echo '" + profile + "' | sudo tee /etc/apparmor.d/sluice" +
			" && sudo apparmor_parser -r /etc/apparmor.d/sluice"
	default:
		return "allow user namespaces; in Docker, that takes " +
			"--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
	}
}
