/* The nftables rules of a guest's network namespace. As nft would print them:
 *
 *     table ip berth {
 *         chain divert { type nat hook prerouting priority dstnat
 *             meta l4proto tcp                 redirect to :GUEST_REDIRECT_PORT
 *             meta l4proto udp  th dport 53    redirect to :GUEST_REDIRECT_PORT
 *         }
 *         chain refuse { type filter hook prerouting priority filter
 *             ct status dnat  ct state established,related    accept
 *             ct status dnat  limit rate FLOWS_PER_SECOND     accept
 *             meta l4proto tcp                                reject with tcp reset
 *                                                             reject
 *         }
 *     }
 *
 * They are not what keeps a guest in: the namespace has no other interface. */
#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <libnftnl/chain.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter_ipv4.h>

#include "vmm/jail/steps.h"
#include "wire/guest_network.h"

#define TABLE "berth"
#define DIVERT "divert"
#define REFUSE "refuse"
#define DNS_PORT 53

/* Each flow takes an entry in a table that the whole host shares. */
#define FLOWS_PER_SECOND 1000

/* Far more than the fixed messages below take. */
struct batch {
    _Alignas(struct nlmsghdr) char bytes[8 * KIB];
    size_t length;
};

static void *allocated(void *object) {
    if (!object)
        abort();
    return object;
}

static struct nlmsghdr *begin_message(struct batch *batch, uint16_t type, uint16_t flags) {
    return nftnl_nlmsg_build_hdr(batch->bytes + batch->length, type, NFPROTO_IPV4,
                                 NLM_F_CREATE | flags, 0);
}

static void end_message(struct batch *batch) {
    batch->length += ((struct nlmsghdr *)(batch->bytes + batch->length))->nlmsg_len;
}

static void add_table(struct batch *batch) {
    struct nftnl_table *table = allocated(nftnl_table_alloc());
    nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
    nftnl_table_nlmsg_build_payload(begin_message(batch, NFT_MSG_NEWTABLE, NLM_F_EXCL), table);
    end_message(batch);
    nftnl_table_free(table);
}

static void add_chain(struct batch *batch, const char *name, const char *type, int priority) {
    struct nftnl_chain *chain = allocated(nftnl_chain_alloc());
    nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, name);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_TYPE, type);
    nftnl_chain_set_u32(chain, NFTNL_CHAIN_HOOKNUM, NF_INET_PRE_ROUTING);
    nftnl_chain_set_s32(chain, NFTNL_CHAIN_PRIO, priority);
    nftnl_chain_nlmsg_build_payload(begin_message(batch, NFT_MSG_NEWCHAIN, 0), chain);
    end_message(batch);
    nftnl_chain_free(chain);
}

/* Takes over the rule. */
static void add_rule(struct batch *batch, const char *chain, struct nftnl_rule *rule) {
    nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
    nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, chain);
    nftnl_rule_nlmsg_build_payload(begin_message(batch, NFT_MSG_NEWRULE, NLM_F_APPEND), rule);
    end_message(batch);
    nftnl_rule_free(rule);
}

/* ---- Each of these appends to a rule, and returns it ---- */

static struct nftnl_rule *anything(void) {
    return allocated(nftnl_rule_alloc());
}

static struct nftnl_expr *step(struct nftnl_rule *rule, const char *name) {
    struct nftnl_expr *expression = allocated(nftnl_expr_alloc(name));
    nftnl_rule_add_expr(rule, expression);
    return expression;
}

static struct nftnl_rule *compare(struct nftnl_rule *rule, enum nft_cmp_ops how, const void *value,
                                  uint32_t size) {
    struct nftnl_expr *test = step(rule, "cmp");
    nftnl_expr_set_u32(test, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(test, NFTNL_EXPR_CMP_OP, how);
    nftnl_expr_set(test, NFTNL_EXPR_CMP_DATA, value, size);
    return rule;
}

static struct nftnl_rule *if_protocol(struct nftnl_rule *rule, uint8_t protocol) {
    struct nftnl_expr *load = step(rule, "meta");
    nftnl_expr_set_u32(load, NFTNL_EXPR_META_KEY, NFT_META_L4PROTO);
    nftnl_expr_set_u32(load, NFTNL_EXPR_META_DREG, NFT_REG_1);
    return compare(rule, NFT_CMP_EQ, &protocol, sizeof protocol);
}

static struct nftnl_rule *if_port(struct nftnl_rule *rule, uint16_t port) {
    struct nftnl_expr *load = step(rule, "payload");
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_BASE, NFT_PAYLOAD_TRANSPORT_HEADER);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_OFFSET, offsetof(struct udphdr, dest));
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_LEN, sizeof port);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1);
    return compare(rule, NFT_CMP_EQ, &(uint16_t){htons(port)}, sizeof port);
}

static struct nftnl_rule *if_flow(struct nftnl_rule *rule, enum nft_ct_keys key, uint32_t any_of) {
    const uint32_t zero = 0;
    struct nftnl_expr *load = step(rule, "ct");
    nftnl_expr_set_u32(load, NFTNL_EXPR_CT_KEY, key);
    nftnl_expr_set_u32(load, NFTNL_EXPR_CT_DREG, NFT_REG_1);

    struct nftnl_expr *mask = step(rule, "bitwise");
    nftnl_expr_set_u32(mask, NFTNL_EXPR_BITWISE_SREG, NFT_REG_1);
    nftnl_expr_set_u32(mask, NFTNL_EXPR_BITWISE_DREG, NFT_REG_1);
    nftnl_expr_set_u32(mask, NFTNL_EXPR_BITWISE_LEN, sizeof any_of);
    nftnl_expr_set(mask, NFTNL_EXPR_BITWISE_MASK, &any_of, sizeof any_of);
    nftnl_expr_set(mask, NFTNL_EXPR_BITWISE_XOR, &zero, sizeof zero);
    return compare(rule, NFT_CMP_NEQ, &zero, sizeof zero);
}

static struct nftnl_rule *if_within_rate(struct nftnl_rule *rule) {
    struct nftnl_expr *limit = step(rule, "limit");
    nftnl_expr_set_u64(limit, NFTNL_EXPR_LIMIT_RATE, FLOWS_PER_SECOND);
    nftnl_expr_set_u64(limit, NFTNL_EXPR_LIMIT_UNIT, 1);
    nftnl_expr_set_u32(limit, NFTNL_EXPR_LIMIT_BURST, 4 * FLOWS_PER_SECOND);
    return rule;
}

static struct nftnl_rule *then_redirect(struct nftnl_rule *rule) {
    struct nftnl_expr *port = step(rule, "immediate");
    nftnl_expr_set_u32(port, NFTNL_EXPR_IMM_DREG, NFT_REG_1);
    nftnl_expr_set_u16(port, NFTNL_EXPR_IMM_DATA, htons(GUEST_REDIRECT_PORT));
    nftnl_expr_set_u32(step(rule, "redir"), NFTNL_EXPR_REDIR_REG_PROTO_MIN, NFT_REG_1);
    return rule;
}

static struct nftnl_rule *then_accept(struct nftnl_rule *rule) {
    struct nftnl_expr *verdict = step(rule, "immediate");
    nftnl_expr_set_u32(verdict, NFTNL_EXPR_IMM_DREG, NFT_REG_VERDICT);
    nftnl_expr_set_u32(verdict, NFTNL_EXPR_IMM_VERDICT, NF_ACCEPT);
    return rule;
}

static struct nftnl_rule *then_reject(struct nftnl_rule *rule, enum nft_reject_types type) {
    struct nftnl_expr *reject = step(rule, "reject");
    nftnl_expr_set_u32(reject, NFTNL_EXPR_REJECT_TYPE, type);
    nftnl_expr_set_u8(reject, NFTNL_EXPR_REJECT_CODE, ICMP_PORT_UNREACH);
    return rule;
}

static struct nftnl_rule *if_diverted(void) {
    return if_flow(anything(), NFT_CT_STATUS, IPS_DST_NAT);
}

static void compose(struct batch *batch) {
    const uint32_t known = NF_CT_STATE_BIT(IP_CT_ESTABLISHED) | NF_CT_STATE_BIT(IP_CT_RELATED);
    nftnl_batch_begin(batch->bytes, 0);
    end_message(batch);
    add_table(batch);

    add_chain(batch, DIVERT, "nat", NF_IP_PRI_NAT_DST);
    add_rule(batch, DIVERT, then_redirect(if_protocol(anything(), IPPROTO_TCP)));
    add_rule(batch, DIVERT, then_redirect(if_port(if_protocol(anything(), IPPROTO_UDP), DNS_PORT)));

    add_chain(batch, REFUSE, "filter", NF_IP_PRI_FILTER);
    add_rule(batch, REFUSE, then_accept(if_flow(if_diverted(), NFT_CT_STATE, known)));
    add_rule(batch, REFUSE, then_accept(if_within_rate(if_diverted())));
    add_rule(batch, REFUSE, then_reject(if_protocol(anything(), IPPROTO_TCP), NFT_REJECT_TCP_RST));
    add_rule(batch, REFUSE, then_reject(anything(), NFT_REJECT_ICMP_UNREACH));

    nftnl_batch_end(batch->bytes + batch->length, 0);
    end_message(batch);
}

int jail_install_ruleset(struct error *error) {
    struct batch batch = {0};
    compose(&batch);

    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    if (kernel < 0 || send(kernel, batch.bytes, batch.length, 0) < 0)
        return error_system(error, "cannot reach nftables");

    /* The kernel has applied all of it or none by now, and answers only if none. The table exists
     * if this namespace has had a gateway before. */
    ssize_t length = recv(kernel, batch.bytes, sizeof batch.bytes, MSG_DONTWAIT);
    if (length < 0
            ? errno == EAGAIN
            : mnl_cb_run(batch.bytes, (size_t)length, 0, 0, NULL, NULL) >= 0 || errno == EEXIST)
        return 0;
    return error_system(error, "cannot load the nftables rules, which need the modules nf_tables, "
                               "nft_chain_nat, nft_ct, nft_limit, nft_redir and nft_reject_ipv4");
}
