import type { SignedReceipt } from "../api/types";
import { Fact } from "../ui/Facts";
import { inWords } from "../ui/format";
import { Hash } from "../ui/Hash";

/** The lines that a deployment's receipt has about its environment. */
export function ReceiptFacts({ evidence }: { evidence: SignedReceipt["evidence"] }) {
  if (!evidence?.environment) return null;
  const { name, deployment, current, uncertain } = evidence.environment;
  return (
    <>
      <Fact name="Environment">{name}</Fact>
      <Fact name="Release">
        {deployment.release} at <Hash of={deployment.commit} />, {inWords(deployment.status)}
      </Fact>
      <Fact name="Uncertain">{uncertain && `Since the deployment of ${uncertain.release}`}</Fact>
      <Fact name="Last good release">
        {current && current.id !== deployment.id && `${current.release}. The artifacts below are that release’s.`}
      </Fact>
    </>
  );
}
