import {
  IconCalendarRepeat,
  IconHistory,
  IconHome,
  IconInbox,
  IconLayoutKanban,
  IconPlayerPlay,
  IconRocket,
  IconSettings,
  IconSitemap,
} from "@tabler/icons-react";

/** The app's top-level pages. `key` follows G as a shortcut; on a phone, secondary ones move to the account menu. */
export const sections = [
  { path: "/", label: "Home", icon: IconHome, key: "h" },
  { path: "/inbox", label: "Inbox", icon: IconInbox, key: "i" },
  { path: "/goals", label: "Goals", icon: IconLayoutKanban, key: "o" },
  { path: "/runs", label: "Runs", icon: IconPlayerPlay, key: "r" },
  { path: "/workflows", label: "Workflows", icon: IconSitemap, key: "w" },
  { path: "/environments", label: "Environments", icon: IconRocket, key: "e", secondary: true },
  { path: "/triggers", label: "Triggers", icon: IconCalendarRepeat, key: "t", secondary: true },
  { path: "/audit", label: "Audit", icon: IconHistory, key: "a", secondary: true },
  { path: "/settings", label: "Settings", icon: IconSettings, key: "s", secondary: true },
];
