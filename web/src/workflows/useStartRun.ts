import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import type { NewRun } from "../api/types";
import { useFormKey } from "../api/useFormKey";
import { runPath } from "../app/paths";

/** Starts a run and opens it. */
export function useStartRun(project: string, workflow: string, { replace = false } = {}) {
  const navigate = useNavigate();
  const send = useFormKey();
  return useMutation({
    mutationFn: (run: NewRun) =>
      send(run, (key) =>
        api.POST("/api/v1/projects/{project}/workflows/{workflow}/runs", {
          params: { path: { project, workflow } },
          body: { ...run, key },
        }),
      ),
    onSuccess: ({ id }) => navigate(runPath(id), { replace: replace || location.pathname === runPath(id) }),
  });
}
