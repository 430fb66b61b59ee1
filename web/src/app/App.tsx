import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { setNonce } from "get-nonce";
import { lazy, Suspense } from "react";
import { BrowserRouter, Navigate, Route, Routes } from "react-router";
import { queryClient } from "../api/queryClient";
import { AuditPage } from "../audit/AuditPage";
import { EnvironmentPage } from "../environments/EnvironmentPage";
import { EnvironmentsPage } from "../environments/EnvironmentsPage";
import { GoalPage } from "../goals/GoalPage";
import { GoalsPage } from "../goals/GoalsPage";
import { HomePage } from "../home/HomePage";
import { InboxPage } from "../requests/InboxPage";
import { RunPage } from "../run/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { RequireSession } from "../session/RequireSession";
import { SignInPage } from "../session/SignInPage";
import { SettingsPage } from "../settings/SettingsPage";
import { TriggersPage } from "../triggers/TriggersPage";
import { Loading } from "../ui/Loaded";
import { WorkflowPage } from "../workflows/WorkflowPage";
import { WorkflowsPage } from "../workflows/WorkflowsPage";
import { ErrorBoundary } from "./ErrorBoundary";
import { NotFoundPage } from "./NotFoundPage";
import { Shell } from "./Shell";
import { cssVariables, theme } from "./theme";

const EditorPage = lazy(async () => ({ default: (await import("../editor/EditorPage")).EditorPage }));

const nonce = document.querySelector<HTMLMetaElement>('meta[name="csp-nonce"]')?.content ?? "";
// The scroll lock behind dialogs adds a style tag of its own, and looks for the nonce here.
setNonce(nonce);

export function App() {
  return (
    <MantineProvider
      theme={theme}
      cssVariablesResolver={cssVariables}
      defaultColorScheme="auto"
      getStyleNonce={() => nonce}
    >
      <Notifications position="top-center" limit={3} />
      <QueryClientProvider client={queryClient}>
        <BrowserRouter>
          <ErrorBoundary>
            <Routes>
              <Route path="signin" element={<SignInPage />} />
              <Route element={<RequireSession />}>
                <Route element={<Shell />}>
                  <Route index element={<HomePage />} />
                  <Route path="inbox/:request?" element={<InboxPage />} />
                  <Route path="goals" element={<GoalsPage tab="board" />} />
                  <Route path="goals/queue" element={<GoalsPage tab="queue" />} />
                  <Route path="goals/limits" element={<GoalsPage tab="limits" />} />
                  <Route path="goals/:goal" element={<GoalPage />} />
                  <Route path="runs" element={<RunsPage />} />
                  <Route path="runs/:run/:tab?" element={<RunPage />} />
                  <Route path="environments" element={<EnvironmentsPage />} />
                  <Route path="environments/:project/:environment/:tab?" element={<EnvironmentPage />} />
                  <Route path="workflows" element={<WorkflowsPage />} />
                  <Route path="workflows/:project/:workflow/:tab?" element={<WorkflowPage />} />
                  <Route
                    path="edit/:project/:tab?"
                    element={
                      <Suspense fallback={<Loading />}>
                        <EditorPage />
                      </Suspense>
                    }
                  />
                  <Route path="triggers/:tab?" element={<TriggersPage />} />
                  <Route path="audit" element={<AuditPage />} />
                  <Route path="settings" element={<Navigate to="projects" replace />} />
                  <Route path="settings/:tab" element={<SettingsPage />} />
                  <Route path="*" element={<NotFoundPage />} />
                </Route>
              </Route>
            </Routes>
          </ErrorBoundary>
        </BrowserRouter>
      </QueryClientProvider>
    </MantineProvider>
  );
}
