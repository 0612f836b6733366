# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Wireshark's dissector reads the SDP sample's Hello as it crossed the wire.
# tshark is too slow for the debug kernel.
#
# runs: distro ours vhca rxe

. tests/fixtures/vhca/fabric.sh
. tests/guest/lib-cable.sh
. tests/guest/lib-samples.sh

CAPTURE=$OUT/hello.pcap

# Writes the captured requests in the headers that a real cable would show, as
# ERF records in a pcap file.
save_fabric_capture() {
	local file=a1b2c3d40002000400000000000000000000ffff000000c5 mad
	local record=00000000000000000000013200000132 erf=00000000000000001504013200000122
	local lrh=0002000100480002 bth=6400ffff0000000100000000 deth=8001000000000001
	local checksums=000000000000
	for mad in $(captured_packets); do
		file+=$record$erf$lrh$bth$deth$mad$checksums
	done
	/busybox xxd -r -p <<<"$file" >"$CAPTURE"
}

capture_on_fabric() {
	trap teardown_fabric EXIT
	setup_fabric
	must modprobe sdp_echo
	set_switches class=7 attribute=0x10
	check "the sample runs over IPv4" sdp_sample 10.88.0.1
	check "the sample runs over IPv6" sdp_sample fd88:1::1
	save_fabric_capture
	HELLOS=("0x04 ::10.88.0.2 ::10.88.0.1" "0x06 fd88:1::2 fd88:1::1")
}

# The first datagram to the RoCE port is the request.
capture_on_rxe() {
	cable_two_devices
	must modprobe sdp_echo
	tcpdump -Z root -i far -c 1 --immediate-mode -w "$CAPTURE" udp port 4791 \
		2>"$TMPDIR/tcpdump" &
	must wait_for /busybox grep -qs listening "$TMPDIR/tcpdump"
	check "the sample runs between two devices" sdp_sample 10.77.0.2 || exit
	wait $!
	HELLOS=("0x04 ::10.77.0.1 ::10.77.0.2")
}

if [[ $DEVICE == vhca ]]; then capture_on_fabric; else capture_on_rxe; fi

# The clients' ports, from the sample's own report. uniq hides a repeated request,
# and the dissector knows the service ID only on its second pass.
mapfile -t ports < <(dmesg | sed -n 's/.*sdp_echo: .* messages to .*://p' | tail -n "${#HELLOS[@]}")
mapfile -t decoded < <(tshark -2 -n -r "$CAPTURE" -T fields -E separator=' ' \
	-e infiniband.cm.req.serviceid \
	-einfiniband_sdp.hh.{majv,minv,ipv,src_ip,dst_ip,localport,localrcvsz} | uniq)
for n in "${!HELLOS[@]}"; do
	check_eq "tshark decodes the Hello ${HELLOS[n]#* }" \
		"0x0000000000011d30 0x02 0x02 ${HELLOS[n]} ${ports[n]} 4096" "${decoded[n]}"
done
