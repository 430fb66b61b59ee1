import { Button, Divider, Stack, TextInput } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Navigate } from "react-router";
import { api, unwrap } from "../api/client";
import { sessionQuery } from "../api/queryClient";
import { address, localPath } from "../app/paths";
import { capitalize } from "../ui/format";
import { Logo } from "../ui/Logo";
import { Notice } from "../ui/Notice";
import { useTitle } from "../ui/useTitle";
import { useUrlState } from "../ui/useUrlState";
import classes from "./SignInPage.module.css";

const problems = new Map([
  ["link", "That link has been used already, or has expired. Each one works once."],
  ["provider", "Your identity provider did not confirm the sign-in. Try again, or use a token."],
  ["no-role", "Your provider knows you, but none of your groups has a role here. Ask an admin for access."],
]);

export function SignInPage() {
  useTitle("Sign in");
  const [url] = useUrlState();
  const next = localPath(url.next);
  const problem = problems.get(url.problem ?? "");
  const session = useQuery(sessionQuery).data;
  const [token, setToken] = useState("");
  const signIn = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/session", { body: { token: token.trim() } })),
    // A fresh page holds nothing of what the last person could see.
    onSuccess: () => location.replace(next),
  });
  if (session?.person) return <Navigate to={next} replace />;
  return (
    <main className={classes.page}>
      <Logo size={28} />
      <form
        className={classes.card}
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <Stack>
          <h1 className={classes.title}>Sign in</h1>
          {problem && <Notice tone="warn">{problem}</Notice>}
          {session?.oidc && (
            <>
              <Button
                component="a"
                href={address(["api", "v1", "session", "oidc"], { next })}
                variant="filled"
                size="sm"
              >
                Continue with single sign-on
              </Button>
              <Divider label="or" />
            </>
          )}
          <TextInput
            type="password"
            label="Token"
            placeholder="Paste a token"
            autoComplete="off"
            required
            withAsterisk={false}
            value={token}
            onChange={(event) => setToken(event.target.value)}
            error={signIn.error && capitalize(signIn.error.message)}
          />
          <Button type="submit" size="sm" variant={session?.oidc ? "default" : "filled"} loading={signIn.isPending}>
            Sign in
          </Button>
        </Stack>
      </form>
      <p className={classes.help}>
        No token? An admin who is signed in can make one under Settings › Tokens.{" "}
        {session && !session.demo && (
          <>
            On the server’s machine, <code>sluice tokens link</code> prints a new one-time link.
          </>
        )}
      </p>
    </main>
  );
}
