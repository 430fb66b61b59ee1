package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/containers"
)

// containerImage is made from BusyBox, so that measuring needs no registry.
const containerImage = "localhost/sluice-bench:1"

const importImage = `mkdir -p image/bin && cp "$(command -v busybox)" image/bin/busybox && ln -s busybox image/bin/sh
	tar -C image -cf image.tar . && "$0" import image.tar "$1" && rm -r image image.tar`

// measureContainers compares steps in a container with the engine's own run of the same command, with the same folder mounted.
func (b bench) measureContainers() {
	engine, err := containers.Find(os.Environ())
	if err != nil || isMissing("busybox") {
		fmt.Println("| A step in a container | not measured: it needs Podman or Docker, and a static busybox | | | | |")
		return
	}
	b.command("sh", "-ec", importImage, engine.Program, containerImage)()
	defer b.command(engine.Program, "rmi", containerImage)()

	const ownRuns = `for _ in $(seq "$2"); do "$0" run --rm --volume "$PWD:$PWD" --workdir "$PWD" "$1" /bin/sh -c true; done`
	for _, row := range []struct {
		work, goal string
		steps      int
	}{
		{work: "A step in a container, in a chain of 10", goal: "1.2×", steps: 10},
		{work: "A run of one step in a container, whole process", steps: 1},
	} {
		workflow := fmt.Sprint("contained", row.steps)
		var text strings.Builder
		fmt.Fprintf(&text, "workspace: none\nimage: %s\nnodes:\n", containerImage)
		for i := range row.steps {
			fmt.Fprintf(&text, "  s%d:\n    run: [/bin/sh, -c, \"true\"]\n", i)
			if i > 0 {
				fmt.Fprintf(&text, "    needs: s%d\n", i-1)
			}
		}
		must(os.WriteFile(filepath.Join(b.dir, ".sluice", "workflows", workflow+".yaml"), []byte(text.String()), 0o600))
		own := b.command("sh", "-ec", ownRuns, engine.Program, containerImage, fmt.Sprint(row.steps))
		b.compare(row.work, engine.Name()+" run", row.goal, b.rounds, b.run(workflow), own)
	}
}
