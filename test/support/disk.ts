import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./plain.ts";

function asRoot(program, ...args) {
  if (process.getuid() === 0) execFileSync(program, args);
  else execFileSync("sudo", [program, ...args]);
}

function mounted(folder, megabytes) {
  const filler = join(folder, "filler");
  return {
    folder,
    fill() {
      try {
        writeFileSync(filler, Buffer.alloc(megabytes * 2 ** 20));
      } catch (error) {
        // libuv has no name for EDQUOT.
        if (error.code !== "ENOSPC" && error.errno !== -122) throw error;
      }
    },
    free: () => rmSync(filler, { force: true }),
    unmount: () => asRoot("umount", "--lazy", folder),
  };
}

/** Mounts a file system of this many megabytes and files, which can really be filled. */
export function smallDisk(folder, megabytes, files = 1e6) {
  mkdirSync(folder, { recursive: true });
  asRoot("mount", "-t", "tmpfs", "-o", `size=${megabytes}m,nr_inodes=${files},mode=777`, "tmpfs", folder);
  return mounted(folder, megabytes);
}

/** Mounts a volume like a pod's /workspace, with a quota of this many megabytes. */
export function podVolume(folder, megabytes) {
  for (const path of [folder, `${folder}.store`]) mkdirSync(path, { recursive: true });
  asRoot("/usr/bin/python3", join(ROOT, "test/support/volume.py"), `${folder}.store`, folder, `${megabytes * 2 ** 20}`);
  return mounted(folder, megabytes);
}
