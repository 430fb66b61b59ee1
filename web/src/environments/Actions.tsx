import { Button } from "@mantine/core";
import { IconArrowBackUp, IconArrowRight, IconLockOpen } from "@tabler/icons-react";
import { useState } from "react";
import { useCan } from "../session/useSession";
import { LiftDialog } from "./LiftDialog";
import { promotionSources } from "./order";
import { PromoteDialog } from "./PromoteDialog";
import { RollbackDialog } from "./RollbackDialog";
import type { Environment } from "./types";

/** What an operator may do with an environment. Each action asks first. */
export function Actions({ environment, all }: { environment: Environment; all: Environment[] }) {
  const [dialog, setDialog] = useState<"promote" | "rollback" | "lift">();
  const close = () => setDialog(undefined);
  const sources = promotionSources(environment, all);
  if (!useCan("operator", environment.project)) return null;
  return (
    <>
      {sources.length > 0 && (
        <Button leftSection={<IconArrowRight size={14} />} onClick={() => setDialog("promote")}>
          {sources.length === 1 ? `Promote ${sources[0]?.current?.release}` : "Promote"}
        </Button>
      )}
      {environment.current && !environment.removed && (
        <Button leftSection={<IconArrowBackUp size={14} />} onClick={() => setDialog("rollback")}>
          Roll back
        </Button>
      )}
      {environment.hold && (
        <Button leftSection={<IconLockOpen size={14} />} onClick={() => setDialog("lift")}>
          Lift the hold
        </Button>
      )}
      {dialog === "promote" && <PromoteDialog target={environment} sources={sources} all={all} onClose={close} />}
      {dialog === "rollback" && <RollbackDialog environment={environment} onClose={close} />}
      {dialog === "lift" && <LiftDialog environment={environment} onClose={close} />}
    </>
  );
}
