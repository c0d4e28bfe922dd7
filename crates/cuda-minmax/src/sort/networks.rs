//! The sorting networks with the fewest known comparators, for up to 32 inputs.
//!
//! They are from Bert Dobbelaere's list of smallest and fastest sorting networks
//! (<https://github.com/bertdobbelaere/SorterHunter>), which names their discoverers. Some are a
//! larger network of that list with one input removed.

/// The most inputs of a network.
pub const MAX_LENGTH: usize = 32;

/// `NETWORKS[n]` sorts `n` inputs. A comparator is two base-32 digits: the index that receives the
/// lesser element, then the index that receives the greater.
const NETWORKS: [&[u8]; MAX_LENGTH + 1] = [
    b"",
    b"",
    b"01",
    b"021201",
    b"0213012312",
    b"132404123402030123",
    b"243504150123450213141234",
    b"02354604152612345613240325012345",
    b"02134657041526370123456724351436123456",
    b"03172548072438560213457814365701243568234567123456",
    b"0819273546021458790324576901368915234867123546782345673456",
    b"06152a3948142358679a05498a0135467a890324576902145879123456783546234567",
    b"0817263b4a590125346978ab02165a9b031246578b9a1435687a1325698a234567894657345678",
    b"0c1a29375b6816234b798a041236789abc46598bac0538476b9a01256978ab1324569a12345768234567893456",
    b"0d1c2634597807124b6c8d9a0123465789abcd28394567acbd1a24356879bc0436587b9c02147a9b1346578a12\
      3456789a4567",
    b"0b1e2d37456a890618235c7d9eab123457689abcde02394a5678bdce012b3546798acd031547698cad13258bac\
      2457689b23456789ab5678",
    b"0d1c2f3e48567b9a051729346d8eafbc0123456879abcdef02134a5b6789cedf123c46578a9bde1426587a9dbe\
      24369cbd356879ac3456789abc6789",
    b"0b1f2a35468c9gde061d284e5f7b0837496gabce0214567d89acbefg03256b7a9dcfeg01345a6978bfde123748\
      6cbdef1327459bacde2346578a346879ac56789abc456789abcd",
    b"0123456789abcdefgh02134c5d689begfh0e1g2f3h061a297g8fbh1439578eacdg01253d4e798acfgh123546bd\
      cefg485c6a7b9d142836579facbedg24586a7b9cdf35687a9bce3456789abcde",
    b"0c1428356h7b9eadfg0217364b5h8cafdgei3a4e5f6d79bhgi071a469fbgchde0326578bcg1829346f7dabci13\
      25697c8abehi0123486a9cefgh1258679badegfh3645798abcdefg3456789abdce23456789abcdef",
    b"0317254869adbfciehgj0e1b2g3h4c5j6a7f8i9d04123857bgcefjhi162c354b7h8fdieg01267a9cdhij16597b\
      8caedi35478a9bcfeg1324576a9dcefhgi12346789abcdfghi23465879acbedfgh45687a9cbdef3456789abcde\
      fg",
    b"0123456789abcdefghij021346578a9bcedfgihj08192a3b4c5d6e7f0415376k8c9daefj263i7k2g365i7hbk02\
      386c7a9gbfdheijk172349abdgfihj145a6d78becgfhij123456acbdeghi234569abcdefgh6789fg46789cdf34\
      578a9bce56789abcde",
    b"0123456789abcdefghijkl021346578c9degfhikjl041526378a9cbdeifjgkhl0e1f2i3j4g5h6k7l9bac283b69\
      aicfdj021a3g5i6e7f8c9dbkjl263a485c9gbidhfj147d8e9chk1238467baedifhjk245a79bgcehj56789bacde\
      fg35678a9cbdefgi3456789abcdefghi",
    b"0123456789abcdefghijkl021346578a9bcedfgihjlm041526378c9daebfhlikjm08192a3b4c5d6e7f125i7j9g\
      alckfm5967aiblchdkef3h6g7e8cfjkl34586a9cdgefhijl05182c394a7dbhegik2635487bacdiehfk1325697a\
      bdcefighjk234689bcdefghj3456789acdefhi456789abgh",
    b"0k1c2g3n465a7l8e9fbmdihj031b274h5d6j89aicmefglkn01243c58697abkdgehfijlmn25486b7e9gchfjil18\
      3e479kacbdfmgj0715346b8f9eadchgnimjk021647598adfeigjhmln23456879abcdegfhijkl12364a789bcedj\
      fghklm235a6789diefghkl3457acbdgijk468a9cbedfhj56789abcdefghi",
    b"0123456789abcdefghijklmn021346578a9bcedfgihjlmno041526378c9daebfilknmo08192a3b4c5d6e7fgkhm\
      joln1i3l5n6jbefo1g3h697bdjen012g387kadbmfn125a7iblfkjm47569iahbcdlefjkmn34789abgchdijlkm13\
      245b6g798acdejfi2357698bagcefh3546789bacdefghi47689abcdfeghjil456789abcdefghijkl",
    b"0123456789abcdefghijklmnop021346578a9begfhikjlmonp041625378e9gafbhimjoknlp0i1j2k3l4m5n6o7p\
      9cdg3b89adcfemgh08192e6c7faibndjgohp123i487mhlno3e4a5i7k8dbmchfl1456798afhgijklo253a6e9dbj\
      cgfmkn285769bcdegjhnik24356b7a9gcdejfikmln3458679bacdfeghkijlm56789abcdefghijk456789abcdef\
      ghijkl",
    b"0123456789abcefghijklmnopq021346578a9bcdfhgijlkmnpoq0n1o2p3q48596a7bdefjgkhlim04162j3k5d9l\
      becghniomq5h6g7m9paocfdkeq1c4f7najbgdikomp016c8b9faheoglij14283bcfekgmlp253h8dbnlmop123a56\
      7dbfelinkm456978dhegjnmo2436578c9abdeifhgjln356879acbedgfihjklmn568b9acedfhijl456789abcdef\
      ghiklm3456789abcdefghijk",
    b"0123456789abcdefghijklmnopqr021346578a9bcedfgihjkmlnoqpr041526378c9deifjkolpmqnr0k1l2m3n4o\
      5p6q7r9haibfcg124k567n8c9gaebidhfjlmpq08192c354a6g7dblekfphniqjrmo24375h8e9bamdjgikonp1839\
      5b6a7fckgmhliojq124659agbhcedfimlnpq486c7baedhflgkjn24687g9eacbkdifhjlnp3a5c79bdegfmhoik36\
      587a9cbedgfihkjmlo3456789abcdefghijklmno",
    b"0123456789abcdefgshqipjnlrmo021346578a9bcedfhmijkrnpoq041526378c9daebfgkhijmnopqrs08192a3b\
      4c5d6e7fgikmlporqs182o4j5k6l7r9ianbqdmepfsgh06243o5acjdielfpknqr0g163c485h7oekfqiljnpr152g\
      3a697i8hbjdefmlnpq1235486g7b9hacekfijomr469gadbjceklmqno24367g89bhfjinop34597abdcgehfkjlmo\
      58679cabdefghkijlnop56789abcdfeghijklm456789abcdefghijklmn",
    b"0123456789abcdefghijklmnopqrst021346578a9bdfegikjlmonpqsrt041526378e9hagckdjflmqnrospt0819\
      2e3h4a5b6gcqdnfriojpkslt1d2c3f4i5j6k7l8m9naobpeqgshr04283d596m7nacbfeigqhjkolrpt021e35489d\
      bhcifsgklpoqrt24596e7d8afngmjlkopr687baecgdhfjimln46798abdcefhgijlkmnp183i5k7m9oacbqdfeghj\
      ls123a5c7e9gbidkfmhojqrs2436587a9cbedgfihkjmlonqpr3456789abcdefghijklmnopq",
    b"123456789abcdefghijklmnopqrstu023546798abdcefhgijlkmnpoqrtsu0415267b8c9daefjgkhlimnrosptqu\
      08192a3b4c5d6efngohpiqjrksltmu07132b49586daceugnhjirkplomtqs0124375l6a8o9bcdghikjnmqprst0g\
      1h2i3j496m7naqbrcsdtkp2g3f4k5h687j9pamcodreqln03274f6g8k9laibjdnepmrqt14678hagbfcldjeimnps\
      135b8f9acgdheliojkqs457b89acdfeghjimklop2456789badcfehgjiklmnopr23456789abcdefghijklmnopqr",
    b"0123456789abcdefghijklmnopqrstuv021346578a9bcedfgihjkmlnoqprsutv041526378c9daebfgkhlimjnos\
      ptqurv08192a3b4c5d6e7fgohpiqjrksltmunv0g18243c5a697ebdfvhoikjslqmpnurt1235486m7b9pacdehijl\
      konrqstu1h2i3j4k5a7n8obrcsdteulq3h4g5l6i798kaqbndpesfrmo14385g7h9lambjckeofqnsru25789ibhcg\
      dmekfjnoqt246c9gabdheifmjpklrt568c9abdegfhikjnlmpq356789acbedgfihkjlmnopqs3456789abcdefghi\
      jklmnopqrs",
];

/// The size of the network for `length` inputs.
pub const fn count_comparators(length: usize) -> usize {
    assert!(length <= MAX_LENGTH, "a sorting network takes at most 32 elements");
    NETWORKS[length].len() / 2
}

/// The two indices of comparator `step` of the network for `length` inputs.
pub const fn get_comparator(length: usize, step: usize) -> (usize, usize) {
    const fn parse_digit(digit: u8) -> usize {
        (if digit <= b'9' { digit - b'0' } else { digit - b'a' + 10 }) as usize
    }
    (parse_digit(NETWORKS[length][2 * step]), parse_digit(NETWORKS[length][2 * step + 1]))
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec;
    use std::vec::Vec;

    use super::*;

    /// The zero-one principle: a network sorts every input if it sorts every input of zeros and
    /// ones. This tracks all bit vectors that can occur, separately for each set of wires that
    /// comparators have connected so far, so it never enumerates 2^32 inputs.
    fn sorts_all_bit_vectors(length: usize, comparators: &[(usize, usize)]) -> bool {
        let mut components: Vec<(u64, Vec<u64>)> =
            (0..length).map(|wire| (1 << wire, vec![0, 1 << wire])).collect();
        for &(low, high) in comparators {
            let pair = 1 << low | 1 << high;
            let (mut wires, mut vectors) = (0, vec![0]);
            for (other_wires, others) in components.extract_if(.., |(wires, _)| *wires & pair != 0)
            {
                wires |= other_wires;
                vectors = vectors.iter().flat_map(|a| others.iter().map(move |b| a | b)).collect();
            }
            for vector in vectors.iter_mut().filter(|vector| **vector & pair == 1 << low) {
                *vector ^= pair;
            }
            vectors.sort_unstable();
            vectors.dedup();
            components.push((wires, vectors));
        }
        let is_sorted =
            |vector: &u64| *vector == (1 << length) - (1 << length >> vector.count_ones());
        components.len() == 1 && components[0].1.iter().all(is_sorted)
    }

    #[test]
    fn every_network_sorts_and_has_the_best_known_size() {
        let best_known_sizes = [
            0, 1, 3, 5, 9, 12, 16, 19, 25, 29, 35, 39, 45, 51, 56, 60, 71, 77, 85, 91, 99, 106,
            114, 120, 130, 138, 147, 155, 164, 172, 180, 185,
        ];
        for (length, size) in (1..=MAX_LENGTH).zip(best_known_sizes) {
            assert_eq!(count_comparators(length), size, "length {length}");
            let network: Vec<_> = (0..size).map(|step| get_comparator(length, step)).collect();
            assert!(sorts_all_bit_vectors(length, &network), "length {length}");
            if let Some((_, truncated)) = network.split_last() {
                assert!(!sorts_all_bit_vectors(length, truncated), "length {length}, truncated");
            }
        }
    }
}
