import { BlockList, isIPv6 } from "node:net";

const RESERVED = new BlockList();
for (
  const range
    of "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3"
      .split(" ")
) {
  const [network, bits] = range.split("/");
  RESERVED.addSubnet(network, Number(bits));
}

export const isPublicAddress = (address: string): boolean =>
  isIPv6(address) ? /^(?!2002:)[23][0-9a-f]{3}:/i.test(address) : !RESERVED.check(address);
