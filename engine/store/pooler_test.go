package store

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/engine/store/storetest"
)

// behindPgBouncer starts PgBouncer in front of an empty schema, and returns its address.
func behindPgBouncer(t *testing.T, mode string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		t.Skip("SKIPPED: pgbouncer is not installed")
	}
	database := must(pgx.ParseConfig(storetest.Postgres(t)))
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	port := free.Addr().(*net.TCPAddr).Port
	must(0, free.Close())

	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", database.Host, database.Port, database.Database, database.User)
	if database.Password != "" {
		target += " password=" + database.Password
	}
	settings := fmt.Sprintf("[databases]\nsluice = %s connect_query='SET search_path = %s'\n", target, database.RuntimeParams["search_path"]) +
		fmt.Sprintf("[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = %s\n", port, mode)
	if os.Getuid() == 0 {
		settings += "user = nobody\n" // It refuses to run as root.
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	must(0, os.WriteFile(file, []byte(settings), 0o600))

	cmd := exec.CommandContext(t.Context(), program, file)
	log := must(cmd.StderrPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.
	var printed []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		printed = append(printed, lines.Text())
		if strings.Contains(lines.Text(), "process up") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return fmt.Sprintf("postgres://sluice@127.0.0.1:%d/sluice?sslmode=disable", port)
		}
	}
	t.Fatalf("pgbouncer did not start: %s", strings.Join(printed, "\n"))
	return ""
}

func TestAPoolerThatSharesSessionsIsRefused(t *testing.T) {
	for _, mode := range []string{"transaction", "statement"} {
		address := behindPgBouncer(t, mode)
		for range 2 {
			_, err := OpenPostgres(t.Context(), address)
			if err == nil || !strings.Contains(err.Error(), "pool_mode = session") {
				t.Fatalf("in %s mode: got %v", mode, err)
			}
		}
	}
}

func TestAPoolerInSessionModeWorks(t *testing.T) {
	address := behindPgBouncer(t, "session")
	for range 2 {
		s, err := OpenPostgres(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.QueueStats(t.Context()); err != nil {
			t.Error(err)
		}
		must(0, s.Close())
	}
}
