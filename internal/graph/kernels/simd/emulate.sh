#!/usr/bin/env bash
# Runs the kernels' tests on an emulated processor with AVX-512 and VNNI, on a machine that has none.
#   emulate.sh VMLINUZ ISOLINUX.BIN LDLINUX.C32 [test flags]
# It needs Debian's bochs, bochs-term, cpio and genisoimage; the three files are in its packages
# linux-image-cloud-amd64, isolinux and syslinux-common.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/disc"
cp "$1" "$work/disc/linux"
cp "$2" "$3" "$work/disc"
shift 3
CGO_ENABLED=0 go test -C "$(dirname "$0")/.." -c -o "$work/init"
cd "$work"
echo init | cpio --quiet -o -H newc > disc/initrd

# The tests are the system's first process, and its kernel reports their exit status as it stops. Linux fails on
# the features that are cleared. GODEBUG keeps Go's collector from its vector code, which Bochs 2.7 runs wrongly.
cat > disc/isolinux.cfg <<END
default linux initrd=initrd console=ttyS0,115200 quiet tsc_early_khz=200000 tsc=reliable nolapic i8042.nokbd i8042.noaux panic=-1 reboot=t mitigations=off clearcpuid=xsaves,xsavec,fsrm,pku cryptomgr.notests GODEBUG=cpu.avx512vl=off -- -test.v -test.run=/avx512 $*
END
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc
cat > bochsrc <<END
cpu: model=corei7_icelake_u, ips=200000000, reset_on_triple_fault=0
megs: 512
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial
display_library: term
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
log: log
END
printf 'c\nq\n' > commands
TERM=vt100 timeout -s KILL "${EMULATE_SECONDS:-1800}" bochs -q -f bochsrc -rc commands < /dev/null > screen 2>&1 || true
cat serial
grep -aq -- '--- PASS: .*/avx512' serial && grep -aq 'kill init! exitcode=0x00000000' serial
