package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/engine/store/storetest"
	"sluice/server/porttest"
)

const vaultToken = "the-root-token"

// startVault starts a real Vault that keeps its data in memory. The function that it returns sets the password in it.
func startVault(t *testing.T, address string, r *rig) (setPassword func(string)) {
	server := r.command("vault", "env", "CHECKPOINT_DISABLE=1", need(t, "vault", false, ""),
		"server", "-dev", "-dev-no-store-token", "-dev-kv-v1", "-dev-root-token-id", vaultToken, "-dev-listen-address", address)
	r.check(server.Start())
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	return func(password string) {
		r.await("Vault takes the password", func() bool {
			body := strings.NewReader(fmt.Sprintf(`{"password": %q}`, password))
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://"+address+"/v1/secret/shop", body)
			request.Header.Set("X-Vault-Token", vaultToken)
			response, err := http.DefaultClient.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNoContent
		})
	}
}

const vaultProject = `
secrets:
  DB_PASSWORD:
    command: [vault, kv, get, -address=http://%s, -field=password, secret/shop]
    secrets: VAULT_TOKEN`

const withAPassword = `
nodes:
  write:
    runs_on: one
    secrets: DB_PASSWORD
    run: |
      test -z "${VAULT_TOKEN:-}"
      echo "$DB_PASSWORD" > $OUT/given
      echo "password: $DB_PASSWORD" | tee settings
  gate: {needs: write, approval: Go on?}
  show: {needs: gate, runs_on: two, run: 'cat settings; cp settings copy', artifacts: copy}
  pass-on: {needs: show, runs_on: two, outputs: {text: string}, run: 'echo "text=$(cat settings)" > "$SLUICE_OUTPUT"'}`

func TestASecretFromVaultStaysMaskedOnAnotherWorkerAfterItWasRotated(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("127.0.0.1:", porttest.Free(t))
	files := map[string]string{".sluice/project.yaml": fmt.Sprintf(vaultProject, address), ".sluice/workflows/w.yaml": withAPassword}
	r := newRig(t, storetest.Postgres(t), files)
	setPassword := startVault(t, address, r)
	r.variables = []string{"SLUICE_SECRET_VAULT_TOKEN=" + vaultToken}
	s := r.server("server")
	one := r.worker("one", "--labels", "one")
	r.worker("two", "--labels", "two")

	// The value is that of the moment after the approval.
	setPassword("before-the-approval")
	id := r.start(s, "w", nil)
	asked := r.until(s, id, flow.WaitingApproval).Requests[0]
	const password = "after-the-approval"
	setPassword(password)
	r.decide(s, asked, flow.Approve)
	r.await("the gate asks", func() bool {
		requests := r.view(s, id).Requests
		return len(requests) == 1 && requests[0].Node == "gate"
	})
	r.expect(r.read("given"), password)

	one.kill()
	setPassword("rotated-since-then")
	shown := r.on(s, "approvals", "show", id)
	r.expect(shown, "+password: ***")
	r.decide(s, r.view(s, id).Requests[0], flow.Approve)
	run := r.until(s, id, flow.Failed)
	r.expect(run.Summary, "the output text holds the secret DB_PASSWORD")
	r.expect(run.Nodes["show"].Artifacts[0].Masked, "the secret DB_PASSWORD")
	logs := r.on(s, "logs", id)
	r.expect(logs, "write | password: ***", "show | password: ***")
	shown += logs + r.on(s, "events", id, "--json")

	// Only the step's own file has the value.
	for _, machine := range []string{"server", "one", "two"} {
		_ = filepath.WalkDir(filepath.Join(r.dir, machine, "runs"), func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path)
			shown += string(data)
			return nil
		})
	}
	if strings.Contains(shown, password) {
		t.Fatalf("the password has leaked:\n%.3000s", shown)
	}
}

const nosyProject = `
secrets:
  REACH:
    routine: true
    branches: "**"
    command: echo "found [$(ls -A)] [${HERE:-}] [$(cat %s 2>/dev/null)]"`

func TestASecretsCommandIsTheTrackedBranchsAndHasOnlyTheProjectsReach(t *testing.T) {
	t.Parallel()
	if problem := sandbox.CheckNamespaces(); problem != nil {
		t.Skip("SKIPPED:", problem)
	}
	private := filepath.Join(t.TempDir(), "private")
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/project.yaml":     fmt.Sprintf(nosyProject, private),
		".sluice/workflows/w.yaml": `nodes: {tell: {secrets: REACH, run: 'echo "${REACH// /_}"'}}`,
	})
	r.check(os.WriteFile(private, []byte("private"), 0o600))
	r.run("admin", "sh", "-ec", `cd source; git switch -qc other; sed -i s/found/planted/ .sluice/project.yaml
		git commit -qam other; git push -q ../remote.git other`)
	s := r.server("server")
	r.worker("one")

	r.on(s, "--project", "shop", "run", "w", "--ref", "other")
	r.expect(r.on(s, "logs", r.runIDs()[0]), "found_[]_[one]_[private]")
	r.on(s, "projects", "host-access", "shop", "off")
	run := r.until(s, r.start(s, "w", nil), flow.Succeeded)
	r.expect(r.on(s, "logs", run.ID), "found_[]_[]_[]")
}
