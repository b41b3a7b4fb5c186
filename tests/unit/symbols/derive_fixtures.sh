#!/bin/sh
# Makes, in the current folder, the forms in which distributions ship the library $1.
set -eu

"$OBJCOPY" --remove-section .debug_aranges "$1" no_aranges.so
"$OBJCOPY" --compress-debug-sections=zlib "$1" compressed.so
"$OBJCOPY" --strip-all "$1" stripped.so
"$OBJCOPY" --only-keep-debug --compress-debug-sections=zlib "$1" linked.debug
"$OBJCOPY" --add-gnu-debuglink linked.debug stripped.so linked.so
"$OBJCOPY" --remove-section .note.gnu.build-id linked.so linked_without_id.so

if command -v xz >/dev/null; then
	"$OBJCOPY" --strip-debug linked.debug packed
	xz --force packed
	"$OBJCOPY" --add-section .gnu_debugdata=packed.xz stripped.so packed.so
fi

# dwz does not understand every compiler's DWARF.
cp "$1" dwz.so
cp "$1" dwz_twin.so
dwz --multifile dwz.shared dwz.so dwz_twin.so 2>/dev/null || rm dwz.so
