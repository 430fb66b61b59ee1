import { ActionIcon, Tooltip } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";

interface Props {
  icon: Icon;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  /** Each of several quick clicks counts, as when zooming. */
  repeats?: boolean;
}

export function IconButton({ icon: Icon, label, repeats, ...rest }: Props) {
  return (
    <Tooltip label={label}>
      <ActionIcon aria-label={label} data-repeats={repeats} {...rest}>
        <Icon size={16} stroke={1.8} />
      </ActionIcon>
    </Tooltip>
  );
}
